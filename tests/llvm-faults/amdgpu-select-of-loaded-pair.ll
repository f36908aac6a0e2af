; LLVM 22 on amdgpu:gfx950
; The uniform copy gets an SDWA v_cndmask that reads both a scalar register and vcc. LLVM finds its own instruction
; illegal, so the verdict is `unsupported`.
define <2 x i16> @kernel(<2 x i1> %c, <2 x i16> %a, i64 %i) {
  %index = and i64 %i, 1
  %at = getelementptr [16 x i8], ptr @bytes, i64 %index
  %pair = load <2 x i16>, ptr %at, align 16
  %r = select <2 x i1> %c, <2 x i16> %a, <2 x i16> %pair
  ret <2 x i16> %r
}

@bytes = internal constant [32 x i8] c"0123456789abcdefghijklmnopqrstuv", align 16
