; LLVM 22 on amdgpu:gfx950
; The SDWA peephole merges the sext into the v_sub_f32, which can only extend with zeros.
define float @kernel(float %a, i16 %b) {
  %wide = sext i16 %b to i32
  %bits = bitcast i32 %wide to float
  %r = fsub float %a, %bits
  ret float %r
}
