; LLVM 22 on amdgpu:gfx1100
; The back end crashes while it expands a copy between registers, after allocating them.
define i8 @kernel(i64 %i) {
  %index = and i64 %i, 3
  %at = getelementptr [8 x i8], ptr @bytes, i64 %index
  %lanes = load <5 x i8>, ptr %at, align 8
  %r = call i8 @llvm.vector.reduce.smin(<5 x i8> %lanes)
  ret i8 %r
}

@bytes = internal constant [32 x i8] c"0123456789abcdefghijklmnopqrstuv", align 16
