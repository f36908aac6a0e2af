; LLVM 22 on amdgpu:gfx942
; A call passes one register for each lane of 33 to 63 bits, so their high bits are lost.
define <2 x i33> @kernel(<2 x i33> %a) {
  ret <2 x i33> %a
}
