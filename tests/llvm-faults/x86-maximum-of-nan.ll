; LLVM 22 on cpu:znver4
; Beside an operand that is known to be a number, a NaN is dropped. llvm.maximum must pass it on.
define float @kernel(i33 %a, float %b) {
  %number = uitofp i33 %a to float
  %r = call float @llvm.maximum(float %b, float %number)
  ret float %r
}
