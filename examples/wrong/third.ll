; A third has no exact float, so the product is sometimes one step from the quotient.
; It passes with --tolerance '{"ulp": 1}'.
define float @src(float %x) {
  %third = fdiv float %x, 3.0
  ret float %third
}

define float @tgt(float %x) {
  %third = fmul float %x, 0x3FD5555560000000
  ret float %third
}
