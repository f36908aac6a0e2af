; LLVM 22 on cpu:znver4
; With AVX512-BF16, fptrunc becomes vcvtneps2bf16, which flushes subnormals to zero.
define <4 x bfloat> @kernel(<4 x float> %a) {
  %r = fptrunc <4 x float> %a to <4 x bfloat>
  ret <4 x bfloat> %r
}
