; LLVM 22 on amdgpu:gfx1100
; The select takes %a in place of the constant that it "equals", although the test also holds for a NaN.
define float @kernel(float %a, float %b) {
  %same = fcmp ueq float %a, 0x3FCF380000000000
  %r = select i1 %same, float 0x3FCF380000000000, float %b
  ret float %r
}
