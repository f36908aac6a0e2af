; The C library functions that read or write memory, as IR. The oracle runs them like any other
; function, so their bounds, poison and unspecified bytes need no code of their own.

; The index of the first of n bytes that equals c, or that is zero if at_zero; else n.
define internal i64 @find(ptr %s, i8 %c, i64 %n, i1 %at_zero) {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %look ]
  %end = icmp eq i64 %i, %n
  br i1 %end, label %done, label %look
look:
  %at = getelementptr i8, ptr %s, i64 %i
  %byte = load i8, ptr %at
  %equal = icmp eq i8 %byte, %c
  %zero = icmp eq i8 %byte, 0
  %ends = and i1 %zero, %at_zero
  %found = or i1 %equal, %ends
  %next = add i64 %i, 1
  br i1 %found, label %done, label %test
done:
  ret i64 %i
}

define i64 @strnlen(ptr %s, i64 %n) {
  %length = call i64 @find(ptr %s, i8 0, i64 %n, i1 false)
  ret i64 %length
}

define i64 @strlen(ptr %s) {
  %length = call i64 @strnlen(ptr %s, i64 -1)
  ret i64 %length
}

define ptr @memchr(ptr %s, i32 %c, i64 %n) {
  %byte = trunc i32 %c to i8
  %i = call i64 @find(ptr %s, i8 %byte, i64 %n, i1 false)
  %at = getelementptr i8, ptr %s, i64 %i
  %none = icmp eq i64 %i, %n
  %result = select i1 %none, ptr null, ptr %at
  ret ptr %result
}

define ptr @strchr(ptr %s, i32 %c) {
  %byte = trunc i32 %c to i8
  %i = call i64 @find(ptr %s, i8 %byte, i64 -1, i1 true)
  %at = getelementptr i8, ptr %s, i64 %i
  %there = load i8, ptr %at
  %found = icmp eq i8 %there, %byte
  %result = select i1 %found, ptr %at, ptr null
  ret ptr %result
}

define ptr @memrchr(ptr %s, i32 %c, i64 %n) {
entry:
  %wanted = trunc i32 %c to i8
  br label %test
test:
  %left = phi i64 [ %n, %entry ], [ %i, %look ]
  %end = icmp eq i64 %left, 0
  br i1 %end, label %done, label %look
look:
  %i = sub i64 %left, 1
  %at = getelementptr i8, ptr %s, i64 %i
  %byte = load i8, ptr %at
  %found = icmp eq i8 %byte, %wanted
  br i1 %found, label %done, label %test
done:
  %result = phi ptr [ null, %test ], [ %at, %look ]
  ret ptr %result
}

define ptr @strrchr(ptr %s, i32 %c) {
  %length = call i64 @strlen(ptr %s)
  %size = add i64 %length, 1
  %result = call ptr @memrchr(ptr %s, i32 %c, i64 %size)
  ret ptr %result
}

; -1, 0 or 1, by the first of n bytes that differ; a zero in both ends it if at_zero.
define internal i32 @compare(ptr %a, ptr %b, i64 %n, i1 %at_zero) {
entry:
  br label %test
test:
  %i = phi i64 [ 0, %entry ], [ %next, %look ]
  %end = icmp eq i64 %i, %n
  br i1 %end, label %done, label %look
look:
  %in_a = getelementptr i8, ptr %a, i64 %i
  %in_b = getelementptr i8, ptr %b, i64 %i
  %x = load i8, ptr %in_a
  %y = load i8, ptr %in_b
  %order = call i32 @llvm.ucmp.i32.i8(i8 %x, i8 %y)
  %differ = icmp ne i8 %x, %y
  %zero = icmp eq i8 %x, 0
  %ends = and i1 %zero, %at_zero
  %stop = or i1 %differ, %ends
  %next = add i64 %i, 1
  br i1 %stop, label %done, label %test
done:
  %result = phi i32 [ 0, %test ], [ %order, %look ]
  ret i32 %result
}

define i32 @strncmp(ptr %a, ptr %b, i64 %n) {
  %order = call i32 @compare(ptr %a, ptr %b, i64 %n, i1 true)
  ret i32 %order
}

define i32 @strcmp(ptr %a, ptr %b) {
  %order = call i32 @strncmp(ptr %a, ptr %b, i64 -1)
  ret i32 %order
}

; All n bytes of both must exist, wherever they first differ.
define i32 @memcmp(ptr %a, ptr %b, i64 %n) {
entry:
  %empty = icmp eq i64 %n, 0
  br i1 %empty, label %compare, label %touch
touch:
  %last = sub i64 %n, 1
  %end_of_a = getelementptr inbounds i8, ptr %a, i64 %last
  %end_of_b = getelementptr inbounds i8, ptr %b, i64 %last
  %x = load i8, ptr %end_of_a
  %y = load i8, ptr %end_of_b
  br label %compare
compare:
  %order = call i32 @compare(ptr %a, ptr %b, i64 %n, i1 false)
  ret i32 %order
}

define i32 @bcmp(ptr %a, ptr %b, i64 %n) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 %n)
  ret i32 %order
}

define ptr @mempcpy(ptr %to, ptr %from, i64 %n) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
  %end = getelementptr i8, ptr %to, i64 %n
  ret ptr %end
}

define ptr @stpcpy(ptr %to, ptr %from) {
  %length = call i64 @strlen(ptr %from)
  %size = add i64 %length, 1
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  %end = getelementptr i8, ptr %to, i64 %length
  ret ptr %end
}

define ptr @strcpy(ptr %to, ptr %from) {
  %end = call ptr @stpcpy(ptr %to, ptr %from)
  ret ptr %to
}

define ptr @strcat(ptr %to, ptr %from) {
  %length = call i64 @strlen(ptr %to)
  %tail = getelementptr i8, ptr %to, i64 %length
  %end = call ptr @stpcpy(ptr %tail, ptr %from)
  ret ptr %to
}

define ptr @strncpy(ptr %to, ptr %from, i64 %n) {
  %length = call i64 @strnlen(ptr %from, i64 %n)
  %tail = call ptr @mempcpy(ptr %to, ptr %from, i64 %length)
  %rest = sub i64 %n, %length
  call void @llvm.memset.p0.i64(ptr %tail, i8 0, i64 %rest, i1 false)
  ret ptr %to
}

define float @frexpf(float %x, ptr %out) {
  %both = call { float, i32 } @llvm.frexp.f32.i32(float %x)
  %fraction = extractvalue { float, i32 } %both, 0
  %exponent = extractvalue { float, i32 } %both, 1
  store i32 %exponent, ptr %out, align 4
  ret float %fraction
}

define double @frexp(double %x, ptr %out) {
  %both = call { double, i32 } @llvm.frexp.f64.i32(double %x)
  %fraction = extractvalue { double, i32 } %both, 0
  %exponent = extractvalue { double, i32 } %both, 1
  store i32 %exponent, ptr %out, align 4
  ret double %fraction
}

define void @sincosf(float %x, ptr %sine, ptr %cosine) {
  %s = call float @llvm.sin.f32(float %x)
  %c = call float @llvm.cos.f32(float %x)
  store float %s, ptr %sine, align 4
  store float %c, ptr %cosine, align 4
  ret void
}

define void @sincos(double %x, ptr %sine, ptr %cosine) {
  %s = call double @llvm.sin.f64(double %x)
  %c = call double @llvm.cos.f64(double %x)
  store double %s, ptr %sine, align 8
  store double %c, ptr %cosine, align 8
  ret void
}
