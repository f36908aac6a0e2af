; LLVM 22 on cpu:x86-64 with default<O1>
; InstCombine makes an `or` of a <4 x i3> and a <3 x i3>, which is not valid IR.
define <4 x i6> @kernel(<3 x i4> %a) {
  %lanes = bitcast <3 x i4> %a to <4 x i3>
  %wide = zext <4 x i3> %lanes to <4 x i6>
  %r = or <4 x i6> %wide, splat (i6 1)
  ret <4 x i6> %r
}
