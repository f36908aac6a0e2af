; LLVM 22 on cpu:znver4
; With AVX-512, ldexp on a short vector of half gives wrong lanes.
define <2 x half> @kernel(<2 x half> %a, <2 x i32> %power) {
  %r = call <2 x half> @llvm.ldexp(<2 x half> %a, <2 x i32> %power)
  ret <2 x half> %r
}
