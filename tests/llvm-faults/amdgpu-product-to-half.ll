; LLVM 22 on amdgpu:gfx90a
; The product becomes a v_fma_mixlo_f16 that adds +0, so a product of -0 loses its sign.
define half @kernel(float %a, float %b) {
  %product = fmul float %a, %b
  %r = fptrunc float %product to half
  ret half %r
}
