; LLVM 22 on amdgpu:gfx1100
; The select becomes part of a v_min3_f16, which treats a signalling NaN in %a otherwise than the fcmp does.
define half @kernel(half %a, half %b) {
  %less = fcmp ole half %a, -4.0
  %least = select i1 %less, half %a, half -4.0
  %is_nan = fcmp uno half %b, %b
  %number = select i1 %is_nan, half 1.0, half %b
  %r = call half @llvm.minnum(half %least, half %number)
  ret half %r
}
