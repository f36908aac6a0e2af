; Dividing by a power of two is multiplying by its reciprocal, to the last bit. Compare ../wrong/third.ll.
define float @src(float %x) {
  %quarter = fdiv float %x, 4.0
  ret float %quarter
}

define float @tgt(float %x) {
  %quarter = fmul float %x, 0.25
  ret float %quarter
}
