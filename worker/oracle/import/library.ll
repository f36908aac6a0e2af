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

define ptr @strncat(ptr %to, ptr %from, i64 %n) {
  %length = call i64 @strlen(ptr %to)
  %tail = getelementptr i8, ptr %to, i64 %length
  %added = call i64 @strnlen(ptr %from, i64 %n)
  %end = call ptr @mempcpy(ptr %tail, ptr %from, i64 %added)
  store i8 0, ptr %end
  ret ptr %to
}

; How many of the string's first characters are all in the set, or all outside it.
define internal i64 @span(ptr %s, ptr %set, i1 %inside) {
entry:
  %size = call i64 @strlen(ptr %set)
  br label %look
look:
  %i = phi i64 [ 0, %entry ], [ %next, %look ]
  %at = getelementptr i8, ptr %s, i64 %i
  %byte = load i8, ptr %at
  %place = call i64 @find(ptr %set, i8 %byte, i64 %size, i1 false)
  %member = icmp ne i64 %place, %size
  %other = xor i1 %member, %inside
  %zero = icmp eq i8 %byte, 0
  %stop = or i1 %other, %zero
  %next = add i64 %i, 1
  br i1 %stop, label %done, label %look
done:
  ret i64 %i
}

define i64 @strspn(ptr %s, ptr %set) {
  %length = call i64 @span(ptr %s, ptr %set, i1 true)
  ret i64 %length
}

define i64 @strcspn(ptr %s, ptr %set) {
  %length = call i64 @span(ptr %s, ptr %set, i1 false)
  ret i64 %length
}

define ptr @strpbrk(ptr %s, ptr %set) {
  %i = call i64 @strcspn(ptr %s, ptr %set)
  %at = getelementptr i8, ptr %s, i64 %i
  %there = load i8, ptr %at
  %none = icmp eq i8 %there, 0
  %result = select i1 %none, ptr null, ptr %at
  ret ptr %result
}

define ptr @strstr(ptr %s, ptr %part) {
entry:
  %last = call i64 @strlen(ptr %s)
  %length = call i64 @strlen(ptr %part)
  br label %look
look:
  %i = phi i64 [ 0, %entry ], [ %next, %onward ]
  %at = getelementptr i8, ptr %s, i64 %i
  %order = call i32 @strncmp(ptr %at, ptr %part, i64 %length)
  %found = icmp eq i32 %order, 0
  br i1 %found, label %done, label %onward
onward:
  %next = add i64 %i, 1
  %end = icmp eq i64 %i, %last
  br i1 %end, label %done, label %look
done:
  %result = phi ptr [ %at, %look ], [ null, %onward ]
  ret ptr %result
}

; glibc's <ctype.h> indexes these tables by -128 to 255. calls.c fills them with those of the C locale.
@.classes = external constant [768 x i8], align 2
@.lower = external constant [1536 x i8], align 4
@.upper = external constant [1536 x i8], align 4
@.classes.at = internal constant ptr getelementptr (i16, ptr @.classes, i64 128)
@.lower.at = internal constant ptr getelementptr (i32, ptr @.lower, i64 128)
@.upper.at = internal constant ptr getelementptr (i32, ptr @.upper, i64 128)

define ptr @__ctype_b_loc() {
  ret ptr @.classes.at
}

define ptr @__ctype_tolower_loc() {
  ret ptr @.lower.at
}

define ptr @__ctype_toupper_loc() {
  ret ptr @.upper.at
}

define internal i32 @change_case(i32 %c, ptr %table) {
  %index = add i32 %c, 128
  %listed = icmp ult i32 %index, 384
  %safe = select i1 %listed, i32 %index, i32 0
  %at = getelementptr i32, ptr %table, i32 %safe
  %changed = load i32, ptr %at
  %result = select i1 %listed, i32 %changed, i32 %c
  ret i32 %result
}

define i32 @tolower(i32 %c) {
  %result = call i32 @change_case(i32 %c, ptr @.lower)
  ret i32 %result
}

define i32 @toupper(i32 %c) {
  %result = call i32 @change_case(i32 %c, ptr @.upper)
  ret i32 %result
}

define i64 @div(i32 %a, i32 %b) {
  %quotient = sdiv i32 %a, %b
  %rest = srem i32 %a, %b
  %first = insertelement <2 x i32> poison, i32 %quotient, i32 0
  %both = insertelement <2 x i32> %first, i32 %rest, i32 1
  %result = bitcast <2 x i32> %both to i64
  ret i64 %result
}

define { i64, i64 } @ldiv(i64 %a, i64 %b) {
  %quotient = sdiv i64 %a, %b
  %rest = srem i64 %a, %b
  %first = insertvalue { i64, i64 } poison, i64 %quotient, 0
  %both = insertvalue { i64, i64 } %first, i64 %rest, 1
  ret { i64, i64 } %both
}

define { i64, i64 } @lldiv(i64 %a, i64 %b) {
  %both = call { i64, i64 } @ldiv(i64 %a, i64 %b)
  ret { i64, i64 } %both
}

define double @modf(double %x, ptr %out) {
  %whole = call double @llvm.trunc.f64(double %x)
  store double %whole, ptr %out, align 8
  %difference = fsub double %x, %whole
  %none = fcmp oeq double %x, %whole
  %zero = call double @llvm.copysign.f64(double 0.0, double %x)
  %part = select i1 %none, double %zero, double %difference
  ret double %part
}

define float @modff(float %x, ptr %out) {
  %whole = call float @llvm.trunc.f32(float %x)
  store float %whole, ptr %out, align 4
  %difference = fsub float %x, %whole
  %none = fcmp oeq float %x, %whole
  %zero = call float @llvm.copysign.f32(float 0.0, float %x)
  %part = select i1 %none, float %zero, float %difference
  ret float %part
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
