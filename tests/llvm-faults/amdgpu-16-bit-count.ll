; LLVM 22 on amdgpu:gfx1100
; SIFoldOperands puts 0 in place of the masked %v9, so the count becomes `v_bcnt_u32_b32 v, 0, 0`.
; It is delicate: removing a line that has no part in the count can hide it.
define { <2 x i32>, i16, <2 x i7>, <2 x i32> } @kernel(i64 %v8, <2 x i32> %v40, <2 x i64> %t21.1, <2 x i32> %v31, <2 x i32> %a, i16 %b) {
entry:
  %v1 = trunc <2 x i32> %a to <2 x i7>
  %v2 = trunc i16 %b to i7
  %v3 = insertelement <2 x i7> splat (i7 -64), i7 %v2, i32 0
  %t0.0 = xor <2 x i7> %v1, splat (i7 1)
  %v4 = add <2 x i7> %t0.0, %v3
  %v9 = trunc i64 %v8 to i16
  %v10 = call i16 @llvm.ctpop(i16 %v9)
  %v12 = zext <2 x i7> %v4 to <2 x i32>
  %t11.0 = lshr <2 x i32> %v12, splat (i32 22)
  %v13 = sub <2 x i32> %t11.0, <i32 -10, i32 16777216>
  %v20 = call <2 x i7> @llvm.fshr(<2 x i7> %v4, <2 x i7> %v4, <2 x i7> splat (i7 6))
  %t21.0 = sext <2 x i32> %v13 to <2 x i64>
  %v22 = add <2 x i64> %t21.0, %t21.1
  %v25 = call i64 @llvm.vector.reduce.umax(<2 x i64> %v22)
  %v26 = trunc i64 %v25 to i32
  %v27 = icmp slt i32 %v26, 252
  br i1 %v27, label %then23, label %else24
then23:
  %v33 = lshr <2 x i32> %v31, splat (i32 17)
  %v34 = bitcast <2 x i32> %v33 to i64
  %v35 = trunc i64 %v34 to i16
  br label %join28
else24:
  br label %join28
join28:
  %v36 = phi i16 [ %v35, %then23 ], [ %v10, %else24 ]
  %t37.0 = and <2 x i32> <i32 1452190930, i32 -1024>, splat (i32 17)
  %v38 = lshr <2 x i32> %v13, %t37.0
  %v41 = insertvalue { <2 x i32>, i16, <2 x i7>, <2 x i32> } poison, <2 x i32> %v38, 0
  %v42 = insertvalue { <2 x i32>, i16, <2 x i7>, <2 x i32> } %v41, i16 %v36, 1
  %v43 = insertvalue { <2 x i32>, i16, <2 x i7>, <2 x i32> } %v42, <2 x i7> %v20, 2
  %v44 = insertvalue { <2 x i32>, i16, <2 x i7>, <2 x i32> } %v43, <2 x i32> %v40, 3
  ret { <2 x i32>, i16, <2 x i7>, <2 x i32> } %v44
}
