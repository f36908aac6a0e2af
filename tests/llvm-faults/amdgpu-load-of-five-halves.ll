; LLVM 22 on amdgpu:gfx1100
; The back end stops with "Cannot select: f32 = Constant<-1>", so the verdict is `unsupported`.
define <5 x float> @kernel(<5 x float> %a, i32 %i) {
  %index = and i32 %i, 15
  %at = getelementptr i8, ptr @bytes, i32 %index
  %halves = load <5 x half>, ptr %at, align 1
  %wide = fpext <5 x half> %halves to <5 x float>
  %r = fsub <5 x float> %a, %wide
  ret <5 x float> %r
}

@bytes = global [32 x i8] c"0123456789abcdefghijklmnopqrstuv"
