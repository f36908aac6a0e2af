; LLVM 22 on cpu:x86-64 with default<O3>
; The copysign becomes an fabs and moves before the fpext, which may give a NaN either sign.
define float @kernel(half %a) {
  %wide = fpext half %a to float
  %r = call float @llvm.copysign(float %wide, float 1.5)
  ret float %r
}
