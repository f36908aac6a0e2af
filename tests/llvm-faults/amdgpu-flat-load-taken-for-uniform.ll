; LLVM 22 on amdgpu:gfx1100
; A flat 16-bit load from the stack is taken to be the same in every lane, and goes through v_readfirstlane.
define bfloat @kernel(i8 %a) {
  %local = alloca [16 x i32], align 16
  call void @llvm.memset(ptr align 16 %local, i8 %a, i64 64, i1 false)
  %at = getelementptr inbounds [4 x i8], ptr %local, i64 2
  %number = load bfloat, ptr %at, align 4
  %whole = call i24 @llvm.fptosi.sat(bfloat %number)
  %wide = zext i24 %whole to i32
  %index = and i32 %wide, 7
  %from = getelementptr [4 x i8], ptr @bytes, i32 %index
  %r = load bfloat, ptr %from, align 4
  ret bfloat %r
}

@bytes = constant [32 x i8] c"0123456789abcdefghijklmnopqrstuv", align 4
