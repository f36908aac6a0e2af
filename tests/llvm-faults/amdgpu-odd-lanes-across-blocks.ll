; LLVM 22 on amdgpu:gfx1100
; AMDGPULateCodeGenPrepare carries %rest into later blocks by a bitcast to <8 x i32>, which is not valid IR.
define <8 x i8> @kernel(<8 x i31> %a, <8 x i31> %b, i1 %c, <8 x i8> %other) {
entry:
  %divisor = or <8 x i31> %b, splat (i31 1)
  %rest = urem <8 x i31> %a, %divisor
  br i1 %c, label %first, label %second
first:
  %shifted = call <8 x i31> @llvm.sshl.sat(<8 x i31> %rest, <8 x i31> splat (i31 1))
  %any = call i31 @llvm.vector.reduce.or(<8 x i31> %shifted)
  %byte = trunc i31 %any to i8
  %one = insertelement <8 x i8> %other, i8 %byte, i32 0
  br label %join
second:
  %low = trunc <8 x i31> %rest to <8 x i8>
  %mixed = xor <8 x i8> %low, %other
  br label %join
join:
  %r = phi <8 x i8> [ %one, %first ], [ %mixed, %second ]
  ret <8 x i8> %r
}
