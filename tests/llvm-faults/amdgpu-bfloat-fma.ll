; LLVM 22 on amdgpu:gfx942
; The fma is computed in float and rounded again to bfloat.
define bfloat @kernel(bfloat %a) {
  %r = call bfloat @llvm.fma(bfloat %a, bfloat %a, bfloat %a)
  ret bfloat %r
}
