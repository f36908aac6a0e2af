; LLVM 22 on cpu:x86-64 with default<O3>
; Constant folding takes two whole lanes for each i40, and drops the bits of the lane that is split.
define <2 x i40> @kernel() {
  %r = bitcast <5 x i16> splat (i16 -8192) to <2 x i40>
  ret <2 x i40> %r
}
