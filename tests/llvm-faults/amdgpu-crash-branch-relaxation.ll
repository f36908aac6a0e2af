; LLVM 22 on amdgpu:gfx90a
; The back end crashes in its branch relaxation pass.
define i48 @kernel(i32 %i, i48 %a) {
  %index = and i32 %i, 1
  %at = getelementptr [16 x i8], ptr @bytes, i32 %index
  %wide = load i96, ptr %at, align 16
  %low = trunc i96 %wide to i48
  %r = and i48 %low, %a
  ret i48 %r
}

@bytes = internal constant [32 x i8] c"0123456789abcdefghijklmnopqrstuv", align 16
