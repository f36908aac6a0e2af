; LLVM 22 on amdgpu:gfx950
; The subtraction from +0 becomes a negated operand, so 0 - 0 gives -0.
define bfloat @kernel(bfloat %a) {
  %r = fsub bfloat 0.0, %a
  ret bfloat %r
}
