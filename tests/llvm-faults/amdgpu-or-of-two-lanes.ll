; LLVM 22 on amdgpu:gfx942
; The second lane must be all ones, but the machine code never sets it.
define <2 x i32> @kernel(<2 x i32> %a) {
  %r = or <2 x i32> %a, <i32 0, i32 -1>
  ret <2 x i32> %r
}
