; LLVM 22 on amdgpu:gfx1100
; AMDGPUCodeGenPrepare folds the `and` into the select across the bitcast, and so makes a select of i64 on two
; conditions. That is not valid IR, and the back end crashes or gives wrong code.
define i64 @kernel(<2 x i32> %a) {
  %zero = icmp eq <2 x i32> %a, zeroinitializer
  %lanes = select <2 x i1> %zero, <2 x i32> splat (i32 85), <2 x i32> zeroinitializer
  %whole = bitcast <2 x i32> %lanes to i64
  %r = and i64 %whole, 3
  ret i64 %r
}
