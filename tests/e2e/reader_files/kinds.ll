define void @f(i64 %n, ptr %a, ptr %b, ptr %out) {
entry:
  br label %test
test:
  %i = phi i64 [0, %entry], [%next, %add]
  %within = icmp slt i64 %i, %n
  br i1 %within, label %add, label %done
add:
  %at_a = getelementptr i8, ptr %a, i64 %i
  %at_b = getelementptr i8, ptr %b, i64 %i
  %to = getelementptr i8, ptr %out, i64 %i
  %x = load i8, ptr %at_a
  %y = load i8, ptr %at_b
  %sum = call i8 @llvm.uadd.sat.i8(i8 %x, i8 %y)
  store i8 %sum, ptr %to
  %next = add i64 %i, 1
  br label %test
done:
  ret void
}
