; LLVM 22 on amdgpu:gfx950 with default<O1>
; With uniform arguments, an s_mov_b64 is given the constant 2^63 as a double. Only its low 32 bits are encoded.
define <4 x double> @kernel(i1 %c, i63 %a, i63 %b) {
  br i1 %c, label %then, label %else
then:
  %sum = add i63 %a, %b
  %pair = insertelement <2 x i63> splat (i63 -32), i63 %sum, i32 0
  %four = shufflevector <2 x i63> %pair, <2 x i63> poison, <4 x i32> <i32 1, i32 0, i32 1, i32 0>
  %floats = uitofp <4 x i63> %four to <4 x double>
  br label %join
else:
  %others = sitofp <4 x i33> splat (i33 524287) to <4 x double>
  br label %join
join:
  %r = phi <4 x double> [ %floats, %then ], [ %others, %else ]
  ret <4 x double> %r
}
