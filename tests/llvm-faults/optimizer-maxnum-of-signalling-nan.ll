; LLVM 22 on cpu:x86-64 with default<O3>
; The optimiser holds that maxnum with a number is never a NaN and drops the test. With a signalling NaN it may be one.
define i32 @kernel(i32 %a, half %b) {
  %number = uitofp i32 %a to half
  %most = call half @llvm.maxnum(half %b, half %number)
  %sum = fadd half %most, 0.0
  %is_nan = fcmp uno half %sum, %sum
  %safe = select i1 %is_nan, half 1.5, half %sum
  %bits = bitcast half %safe to i16
  %r = zext i16 %bits to i32
  ret i32 %r
}
