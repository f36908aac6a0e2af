; LLVM 22 on amdgpu:gfx1100
; With uniform arguments, the second lane is cleared as if it were +0.
define <2 x half> @kernel(half %a) {
  %r = insertelement <2 x half> <half 1.0, half -0.0>, half %a, i32 0
  ret <2 x half> %r
}
