; LLVM 22 on cpu:x86-64
; The fma is computed in float and rounded again to bfloat.
define <2 x bfloat> @kernel(<2 x bfloat> %a, <2 x bfloat> %b) {
  %r = call <2 x bfloat> @llvm.fma(<2 x bfloat> %a, <2 x bfloat> splat (bfloat 3.0), <2 x bfloat> %b)
  ret <2 x bfloat> %r
}
