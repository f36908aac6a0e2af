; ModuleID = 'weigh.c'
source_filename = "weigh.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%struct.sums = type { i16, i32 }

@__const.weigh.sums = private unnamed_addr constant %struct.sums { i16 1, i32 2 }, align 4
@weights = internal constant [4 x i8] c"\03\05\07\0B", align 1, !dbg !0

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i32 @weigh(i8* noalias noundef %0, i64 noundef %1, i1 noundef zeroext %2) #0 !dbg !18 {
  %4 = alloca i8*, align 8
  %5 = alloca i64, align 8
  %6 = alloca i8, align 1
  %7 = alloca %struct.sums, align 4
  %8 = alloca i64, align 8
  store i8* %0, i8** %4, align 8
  call void @llvm.dbg.declare(metadata i8** %4, metadata !27, metadata !DIExpression()), !dbg !28
  store i64 %1, i64* %5, align 8
  call void @llvm.dbg.declare(metadata i64* %5, metadata !29, metadata !DIExpression()), !dbg !30
  %9 = zext i1 %2 to i8
  store i8 %9, i8* %6, align 1
  call void @llvm.dbg.declare(metadata i8* %6, metadata !31, metadata !DIExpression()), !dbg !32
  call void @llvm.dbg.declare(metadata %struct.sums* %7, metadata !33, metadata !DIExpression()), !dbg !39
  %10 = bitcast %struct.sums* %7 to i8*, !dbg !39
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* align 4 %10, i8* align 4 bitcast (%struct.sums* @__const.weigh.sums to i8*), i64 8, i1 false), !dbg !39
  call void @llvm.dbg.declare(metadata i64* %8, metadata !40, metadata !DIExpression()), !dbg !42
  store i64 0, i64* %8, align 8, !dbg !42
  br label %11, !dbg !43

11:                                               ; preds = %30, %3
  %12 = load i64, i64* %8, align 8, !dbg !44
  %13 = load i64, i64* %5, align 8, !dbg !46
  %14 = icmp ult i64 %12, %13, !dbg !47
  br i1 %14, label %15, label %33, !dbg !48

15:                                               ; preds = %11
  %16 = load i8*, i8** %4, align 8, !dbg !49
  %17 = load i64, i64* %8, align 8, !dbg !50
  %18 = getelementptr inbounds i8, i8* %16, i64 %17, !dbg !49
  %19 = load i8, i8* %18, align 1, !dbg !49
  %20 = zext i8 %19 to i32, !dbg !49
  %21 = load i64, i64* %8, align 8, !dbg !51
  %22 = urem i64 %21, 4, !dbg !52
  %23 = getelementptr inbounds [4 x i8], [4 x i8]* @weights, i64 0, i64 %22, !dbg !53
  %24 = load i8, i8* %23, align 1, !dbg !53
  %25 = zext i8 %24 to i32, !dbg !53
  %26 = mul nsw i32 %20, %25, !dbg !54
  %27 = getelementptr inbounds %struct.sums, %struct.sums* %7, i32 0, i32 1, !dbg !55
  %28 = load i32, i32* %27, align 4, !dbg !56
  %29 = add nsw i32 %28, %26, !dbg !56
  store i32 %29, i32* %27, align 4, !dbg !56
  br label %30, !dbg !57

30:                                               ; preds = %15
  %31 = load i64, i64* %8, align 8, !dbg !58
  %32 = add i64 %31, 1, !dbg !58
  store i64 %32, i64* %8, align 8, !dbg !58
  br label %11, !dbg !59, !llvm.loop !60

33:                                               ; preds = %11
  %34 = load i8, i8* %6, align 1, !dbg !63
  %35 = trunc i8 %34 to i1, !dbg !63
  br i1 %35, label %36, label %40, !dbg !63

36:                                               ; preds = %33
  %37 = getelementptr inbounds %struct.sums, %struct.sums* %7, i32 0, i32 1, !dbg !64
  %38 = load i32, i32* %37, align 4, !dbg !64
  %39 = sub nsw i32 0, %38, !dbg !65
  br label %48, !dbg !63

40:                                               ; preds = %33
  %41 = getelementptr inbounds %struct.sums, %struct.sums* %7, i32 0, i32 1, !dbg !66
  %42 = load i32, i32* %41, align 4, !dbg !66
  %43 = call i32 @llvm.ctpop.i32(i32 %42), !dbg !67
  %44 = getelementptr inbounds %struct.sums, %struct.sums* %7, i32 0, i32 0, !dbg !68
  %45 = load i16, i16* %44, align 4, !dbg !68
  %46 = sext i16 %45 to i32, !dbg !69
  %47 = add nsw i32 %43, %46, !dbg !70
  br label %48, !dbg !63

48:                                               ; preds = %40, %36
  %49 = phi i32 [ %39, %36 ], [ %47, %40 ], !dbg !63
  ret i32 %49, !dbg !71
}

; Function Attrs: nofree nosync nounwind readnone speculatable willreturn
declare void @llvm.dbg.declare(metadata, metadata, metadata) #1

; Function Attrs: argmemonly nofree nounwind willreturn
declare void @llvm.memcpy.p0i8.p0i8.i64(i8* noalias nocapture writeonly, i8* noalias nocapture readonly, i64, i1 immarg) #2

; Function Attrs: nofree nosync nounwind readnone speculatable willreturn
declare i32 @llvm.ctpop.i32(i32) #1

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nofree nosync nounwind readnone speculatable willreturn }
attributes #2 = { argmemonly nofree nounwind willreturn }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!10, !11, !12, !13, !14, !15, !16}
!llvm.ident = !{!17}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "weights", scope: !2, file: !3, line: 6, type: !5, isLocal: true, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C99, file: !3, producer: "Debian clang version 14.0.6", isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug, globals: !4, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "weigh.c", directory: ".", checksumkind: CSK_MD5, checksum: "b18b16ea9b1a8f09d3559621ffdedda5")
!4 = !{!0}
!5 = !DICompositeType(tag: DW_TAG_array_type, baseType: !6, size: 32, elements: !8)
!6 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !7)
!7 = !DIBasicType(name: "unsigned char", size: 8, encoding: DW_ATE_unsigned_char)
!8 = !{!9}
!9 = !DISubrange(count: 4)
!10 = !{i32 7, !"Dwarf Version", i32 5}
!11 = !{i32 2, !"Debug Info Version", i32 3}
!12 = !{i32 1, !"wchar_size", i32 4}
!13 = !{i32 7, !"PIC Level", i32 2}
!14 = !{i32 7, !"PIE Level", i32 2}
!15 = !{i32 7, !"uwtable", i32 1}
!16 = !{i32 7, !"frame-pointer", i32 2}
!17 = !{!"Debian clang version 14.0.6"}
!18 = distinct !DISubprogram(name: "weigh", scope: !3, file: !3, line: 8, type: !19, scopeLine: 8, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !2, retainedNodes: !26)
!19 = !DISubroutineType(types: !20)
!20 = !{!21, !22, !24, !25}
!21 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!22 = !DIDerivedType(tag: DW_TAG_restrict_type, baseType: !23)
!23 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !6, size: 64)
!24 = !DIBasicType(name: "unsigned long", size: 64, encoding: DW_ATE_unsigned)
!25 = !DIBasicType(name: "_Bool", size: 8, encoding: DW_ATE_boolean)
!26 = !{}
!27 = !DILocalVariable(name: "bytes", arg: 1, scope: !18, file: !3, line: 8, type: !22)
!28 = !DILocation(line: 8, column: 41, scope: !18)
!29 = !DILocalVariable(name: "n", arg: 2, scope: !18, file: !3, line: 8, type: !24)
!30 = !DILocation(line: 8, column: 62, scope: !18)
!31 = !DILocalVariable(name: "negate", arg: 3, scope: !18, file: !3, line: 8, type: !25)
!32 = !DILocation(line: 8, column: 71, scope: !18)
!33 = !DILocalVariable(name: "sums", scope: !18, file: !3, line: 9, type: !34)
!34 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "sums", file: !3, line: 2, size: 64, elements: !35)
!35 = !{!36, !38}
!36 = !DIDerivedType(tag: DW_TAG_member, name: "low", scope: !34, file: !3, line: 3, baseType: !37, size: 16)
!37 = !DIBasicType(name: "short", size: 16, encoding: DW_ATE_signed)
!38 = !DIDerivedType(tag: DW_TAG_member, name: "high", scope: !34, file: !3, line: 4, baseType: !21, size: 32, offset: 32)
!39 = !DILocation(line: 9, column: 17, scope: !18)
!40 = !DILocalVariable(name: "i", scope: !41, file: !3, line: 10, type: !24)
!41 = distinct !DILexicalBlock(scope: !18, file: !3, line: 10, column: 5)
!42 = !DILocation(line: 10, column: 24, scope: !41)
!43 = !DILocation(line: 10, column: 10, scope: !41)
!44 = !DILocation(line: 10, column: 31, scope: !45)
!45 = distinct !DILexicalBlock(scope: !41, file: !3, line: 10, column: 5)
!46 = !DILocation(line: 10, column: 35, scope: !45)
!47 = !DILocation(line: 10, column: 33, scope: !45)
!48 = !DILocation(line: 10, column: 5, scope: !41)
!49 = !DILocation(line: 11, column: 22, scope: !45)
!50 = !DILocation(line: 11, column: 28, scope: !45)
!51 = !DILocation(line: 11, column: 41, scope: !45)
!52 = !DILocation(line: 11, column: 43, scope: !45)
!53 = !DILocation(line: 11, column: 33, scope: !45)
!54 = !DILocation(line: 11, column: 31, scope: !45)
!55 = !DILocation(line: 11, column: 14, scope: !45)
!56 = !DILocation(line: 11, column: 19, scope: !45)
!57 = !DILocation(line: 11, column: 9, scope: !45)
!58 = !DILocation(line: 10, column: 39, scope: !45)
!59 = !DILocation(line: 10, column: 5, scope: !45)
!60 = distinct !{!60, !48, !61, !62}
!61 = !DILocation(line: 11, column: 46, scope: !41)
!62 = !{!"llvm.loop.mustprogress"}
!63 = !DILocation(line: 12, column: 12, scope: !18)
!64 = !DILocation(line: 12, column: 27, scope: !18)
!65 = !DILocation(line: 12, column: 21, scope: !18)
!66 = !DILocation(line: 12, column: 58, scope: !18)
!67 = !DILocation(line: 12, column: 34, scope: !18)
!68 = !DILocation(line: 12, column: 71, scope: !18)
!69 = !DILocation(line: 12, column: 66, scope: !18)
!70 = !DILocation(line: 12, column: 64, scope: !18)
!71 = !DILocation(line: 12, column: 5, scope: !18)
