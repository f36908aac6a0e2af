; LLVM 22 on amdgpu:gfx90a
; The fpext is taken to quiet a NaN but is only a shift, and the select becomes a v_max_f32 that returns the NaN.
define float @kernel(bfloat %a) {
  %wide = fpext bfloat %a to float
  %above = fcmp ogt float %wide, -1.0
  %r = select i1 %above, float %wide, float -1.0
  ret float %r
}
