; LLVM 22 on amdgpu:gfx1100
; With uniform arguments, copysign becomes `v_bfi_b32 v0, 0x7fff, v0, v0`: the sign's register serves as both
; operands, and the magnitude is lost.
define half @kernel(i1 %c, i1 %d, i64 %offset, i32 %length, half %sign, half %a) {
  %size = select i1 %c, half %a, half 10.0
  %other = select i1 %d, half 1.5, half %size
  %bits = bitcast half %other to i16
  %wide = sext i16 %bits to i64
  %index = and i64 %wide, 31
  %at = getelementptr i8, ptr @bytes, i64 %index
  %small = and i64 %offset, 7
  %from = getelementptr inbounds [4 x i8], ptr @bytes, i64 %small
  %count = and i32 %length, 15
  call void @llvm.memmove(ptr %at, ptr %from, i32 %count, i1 false)
  %r = call half @llvm.copysign(half %size, half %sign)
  ret half %r
}

@bytes = internal global [64 x i8] zeroinitializer
