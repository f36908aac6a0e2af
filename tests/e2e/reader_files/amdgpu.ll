declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()

define internal void @sum_row(ptr %out, ptr %x, i32 %n, i32 %row) {
entry:
  %first = mul i32 %row, %n
  %numbers = getelementptr i32, ptr %x, i32 %first
  br label %test
test:
  %i = phi i32 [0, %entry], [%next, %add]
  %sum = phi i32 [0, %entry], [%more, %add]
  %within = icmp slt i32 %i, %n
  br i1 %within, label %add, label %done
add:
  %at = getelementptr i32, ptr %numbers, i32 %i
  %number = load i32, ptr %at
  %more = add i32 %sum, %number
  %next = add i32 %i, 1
  br label %test
done:
  %to = getelementptr i32, ptr %out, i32 %row
  store i32 %sum, ptr %to
  ret void
}

define void @rowsum_ref(ptr %out, ptr %x, i32 %n) {
  call void @sum_row(ptr %out, ptr %x, i32 %n, i32 0)
  call void @sum_row(ptr %out, ptr %x, i32 %n, i32 1)
  ret void
}

define amdgpu_kernel void @rowsum(ptr %out, ptr %x, i32 %n) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %row = call i32 @llvm.amdgcn.workgroup.id.x()
  %leads = icmp eq i32 %item, 0
  br i1 %leads, label %sum, label %done
sum:
  call void @sum_row(ptr %out, ptr %x, i32 %n, i32 %row)
  br label %done
done:
  ret void
}
