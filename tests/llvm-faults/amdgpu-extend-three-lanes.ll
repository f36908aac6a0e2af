; LLVM 22 on amdgpu:gfx942
; The back end stops with "Do not know how to promote this operator's operand", so the verdict is `unsupported`.
define <3 x i32> @kernel(i24 %a) {
  %pair = insertelement <2 x i24> splat (i24 7), i24 %a, i32 0
  %narrow = shufflevector <2 x i24> %pair, <2 x i24> poison, <3 x i32> <i32 1, i32 0, i32 1>
  %r = sext <3 x i24> %narrow to <3 x i32>
  ret <3 x i32> %r
}
