; LLVM 22 on cpu:x86-64
; A bfloat that is cast to a vector of narrow lanes comes out with the wrong bits.
define <4 x i4> @kernel(bfloat %a, i1 %c) {
  %chosen = select i1 %c, bfloat 1.5, bfloat %a
  %bits = bitcast bfloat %chosen to i16
  %r = bitcast i16 %bits to <4 x i4>
  ret <4 x i4> %r
}
