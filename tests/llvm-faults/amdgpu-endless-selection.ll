; LLVM 22 on amdgpu:gfx90a
; Instruction selection for the uniform copy never ends, so the verdict is `error`, by the limit compile_seconds.
define i8 @kernel(i32 %v14, <2 x i8> %v30, <2 x i8> %v32, i8 %v37, i1 %v40, <2 x i64> %a, i8 %c, <2 x i8> %d) {
entry:
  %v3 = call i64 @llvm.vector.reduce.umax(<2 x i64> %a)
  %v4 = trunc i64 %v3 to i8
  %v5 = freeze i8 %v4
  %v11 = zext i8 %v5 to i32
  %v12 = and i32 %v11, 15
  br label %loop13
loop13:
  br label %loop19
loop19:
  %v21 = phi i8 [ %c, %loop13 ], [ %loop19.next, %loop19.latch ]
  %t31.0 = call {<2 x i8>, <2 x i1>} @llvm.sadd.with.overflow(<2 x i8> %v30, <2 x i8> %d)
  %t31.1 = extractvalue {<2 x i8>, <2 x i1>} %t31.0, 0
  %t31.2 = extractvalue {<2 x i8>, <2 x i1>} %t31.0, 1
  %v33 = select <2 x i1> %t31.2, <2 x i8> %v32, <2 x i8> %t31.1
  %v38 = extractelement <2 x i8> %v33, i32 0
  %v39 = xor i8 %v37, %v38
  br label %loop19.latch
loop19.latch:
  %loop19.next = xor i8 %v39, %c
  br i1 %v40, label %loop19, label %loop19.exit
loop19.exit:
  br label %loop13.latch
loop13.latch:
  %v47 = icmp ult i32 %v14, %v12
  br i1 %v47, label %loop13, label %loop13.exit
loop13.exit:
  ret i8 %v21
}
