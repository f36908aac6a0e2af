; ModuleID = 'weigh.c'
source_filename = "weigh.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@weights = internal unnamed_addr constant [4 x i8] c"\03\05\07\0B", align 1, !dbg !0

; Function Attrs: nofree nosync nounwind memory(argmem: read) uwtable
define dso_local i32 @weigh(ptr noalias nocapture noundef readonly %0, i64 noundef %1, i1 noundef zeroext %2) local_unnamed_addr #0 !dbg !17 {
  call void @llvm.dbg.value(metadata ptr %0, metadata !26, metadata !DIExpression()), !dbg !37
  call void @llvm.dbg.value(metadata i64 %1, metadata !27, metadata !DIExpression()), !dbg !37
  call void @llvm.dbg.value(metadata i1 %2, metadata !28, metadata !DIExpression(DW_OP_LLVM_convert, 1, DW_ATE_unsigned, DW_OP_LLVM_convert, 8, DW_ATE_unsigned, DW_OP_stack_value)), !dbg !37
  call void @llvm.dbg.value(metadata i16 1, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 0, 16)), !dbg !37
  call void @llvm.dbg.value(metadata i16 poison, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 16, 16)), !dbg !37
  call void @llvm.dbg.value(metadata i32 2, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  call void @llvm.dbg.value(metadata i64 0, metadata !35, metadata !DIExpression()), !dbg !38
  %4 = icmp eq i64 %1, 0, !dbg !39
  br i1 %4, label %31, label %5, !dbg !41

5:                                                ; preds = %3
  %6 = and i64 %1, 3, !dbg !41
  %7 = icmp ult i64 %1, 4, !dbg !41
  br i1 %7, label %10, label %8, !dbg !41

8:                                                ; preds = %5
  %9 = and i64 %1, -4, !dbg !41
  br label %33, !dbg !41

10:                                               ; preds = %33, %5
  %11 = phi i32 [ undef, %5 ], [ %59, %33 ]
  %12 = phi i64 [ 0, %5 ], [ %60, %33 ]
  %13 = phi i32 [ 2, %5 ], [ %59, %33 ]
  %14 = icmp eq i64 %6, 0, !dbg !41
  br i1 %14, label %31, label %15, !dbg !41

15:                                               ; preds = %10, %15
  %16 = phi i64 [ %28, %15 ], [ %12, %10 ]
  %17 = phi i32 [ %27, %15 ], [ %13, %10 ]
  %18 = phi i64 [ %29, %15 ], [ 0, %10 ]
  call void @llvm.dbg.value(metadata i64 %16, metadata !35, metadata !DIExpression()), !dbg !38
  call void @llvm.dbg.value(metadata i32 %17, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %19 = getelementptr inbounds i8, ptr %0, i64 %16, !dbg !42
  %20 = load i8, ptr %19, align 1, !dbg !42, !tbaa !43
  %21 = zext i8 %20 to i32, !dbg !42
  %22 = and i64 %16, 3, !dbg !46
  %23 = getelementptr inbounds [4 x i8], ptr @weights, i64 0, i64 %22, !dbg !47
  %24 = load i8, ptr %23, align 1, !dbg !47, !tbaa !43
  %25 = zext i8 %24 to i32, !dbg !47
  %26 = mul nuw nsw i32 %25, %21, !dbg !48
  %27 = add nuw nsw i32 %26, %17, !dbg !49
  call void @llvm.dbg.value(metadata i32 %27, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %28 = add nuw i64 %16, 1, !dbg !50
  call void @llvm.dbg.value(metadata i64 %28, metadata !35, metadata !DIExpression()), !dbg !38
  %29 = add i64 %18, 1, !dbg !41
  %30 = icmp eq i64 %29, %6, !dbg !41
  br i1 %30, label %31, label %15, !dbg !41, !llvm.loop !51

31:                                               ; preds = %10, %15, %3
  %32 = phi i32 [ 2, %3 ], [ %11, %10 ], [ %27, %15 ], !dbg !37
  br i1 %2, label %63, label %65, !dbg !53

33:                                               ; preds = %33, %8
  %34 = phi i64 [ 0, %8 ], [ %60, %33 ]
  %35 = phi i32 [ 2, %8 ], [ %59, %33 ]
  %36 = phi i64 [ 0, %8 ], [ %61, %33 ]
  call void @llvm.dbg.value(metadata i64 %34, metadata !35, metadata !DIExpression()), !dbg !38
  call void @llvm.dbg.value(metadata i32 %35, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %37 = getelementptr inbounds i8, ptr %0, i64 %34, !dbg !42
  %38 = load i8, ptr %37, align 1, !dbg !42, !tbaa !43
  %39 = zext i8 %38 to i32, !dbg !42
  %40 = mul nuw nsw i32 %39, 3, !dbg !48
  %41 = add nuw nsw i32 %40, %35, !dbg !49
  call void @llvm.dbg.value(metadata i32 %41, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %42 = or i64 %34, 1, !dbg !50
  call void @llvm.dbg.value(metadata i64 %42, metadata !35, metadata !DIExpression()), !dbg !38
  call void @llvm.dbg.value(metadata i64 %42, metadata !35, metadata !DIExpression()), !dbg !38
  call void @llvm.dbg.value(metadata i32 %41, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %43 = getelementptr inbounds i8, ptr %0, i64 %42, !dbg !42
  %44 = load i8, ptr %43, align 1, !dbg !42, !tbaa !43
  %45 = zext i8 %44 to i32, !dbg !42
  %46 = mul nuw nsw i32 %45, 5, !dbg !48
  %47 = add nuw nsw i32 %46, %41, !dbg !49
  call void @llvm.dbg.value(metadata i32 %47, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %48 = or i64 %34, 2, !dbg !50
  call void @llvm.dbg.value(metadata i64 %48, metadata !35, metadata !DIExpression()), !dbg !38
  call void @llvm.dbg.value(metadata i64 %48, metadata !35, metadata !DIExpression()), !dbg !38
  call void @llvm.dbg.value(metadata i32 %47, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %49 = getelementptr inbounds i8, ptr %0, i64 %48, !dbg !42
  %50 = load i8, ptr %49, align 1, !dbg !42, !tbaa !43
  %51 = zext i8 %50 to i32, !dbg !42
  %52 = mul nuw nsw i32 %51, 7, !dbg !48
  %53 = add nuw nsw i32 %52, %47, !dbg !49
  call void @llvm.dbg.value(metadata i32 %53, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %54 = or i64 %34, 3, !dbg !50
  call void @llvm.dbg.value(metadata i64 %54, metadata !35, metadata !DIExpression()), !dbg !38
  call void @llvm.dbg.value(metadata i64 %54, metadata !35, metadata !DIExpression()), !dbg !38
  call void @llvm.dbg.value(metadata i32 %53, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %55 = getelementptr inbounds i8, ptr %0, i64 %54, !dbg !42
  %56 = load i8, ptr %55, align 1, !dbg !42, !tbaa !43
  %57 = zext i8 %56 to i32, !dbg !42
  %58 = mul nuw nsw i32 %57, 11, !dbg !48
  %59 = add nuw nsw i32 %58, %53, !dbg !49
  call void @llvm.dbg.value(metadata i32 %59, metadata !29, metadata !DIExpression(DW_OP_LLVM_fragment, 32, 32)), !dbg !37
  %60 = add nuw i64 %34, 4, !dbg !50
  call void @llvm.dbg.value(metadata i64 %60, metadata !35, metadata !DIExpression()), !dbg !38
  %61 = add i64 %36, 4, !dbg !41
  %62 = icmp eq i64 %61, %9, !dbg !41
  br i1 %62, label %10, label %33, !dbg !41, !llvm.loop !54

63:                                               ; preds = %31
  %64 = sub nsw i32 0, %32, !dbg !58
  br label %68, !dbg !53

65:                                               ; preds = %31
  %66 = tail call i32 @llvm.ctpop.i32(i32 %32), !dbg !59, !range !60
  %67 = add nuw nsw i32 %66, 1, !dbg !61
  br label %68, !dbg !53

68:                                               ; preds = %65, %63
  %69 = phi i32 [ %64, %63 ], [ %67, %65 ], !dbg !53
  ret i32 %69, !dbg !62
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.ctpop.i32(i32) #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare void @llvm.dbg.value(metadata, metadata, metadata) #2

attributes #0 = { nofree nosync nounwind memory(argmem: read) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!10, !11, !12, !13, !14, !15}
!llvm.ident = !{!16}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "weights", scope: !2, file: !3, line: 6, type: !5, isLocal: true, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, producer: "Debian clang version 16.0.6 (15~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, globals: !4, splitDebugInlining: false, nameTableKind: None)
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
!13 = !{i32 8, !"PIC Level", i32 2}
!14 = !{i32 7, !"PIE Level", i32 2}
!15 = !{i32 7, !"uwtable", i32 2}
!16 = !{!"Debian clang version 16.0.6 (15~deb12u1)"}
!17 = distinct !DISubprogram(name: "weigh", scope: !3, file: !3, line: 8, type: !18, scopeLine: 8, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !25)
!18 = !DISubroutineType(types: !19)
!19 = !{!20, !21, !23, !24}
!20 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!21 = !DIDerivedType(tag: DW_TAG_restrict_type, baseType: !22)
!22 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !6, size: 64)
!23 = !DIBasicType(name: "unsigned long", size: 64, encoding: DW_ATE_unsigned)
!24 = !DIBasicType(name: "_Bool", size: 8, encoding: DW_ATE_boolean)
!25 = !{!26, !27, !28, !29, !35}
!26 = !DILocalVariable(name: "bytes", arg: 1, scope: !17, file: !3, line: 8, type: !21)
!27 = !DILocalVariable(name: "n", arg: 2, scope: !17, file: !3, line: 8, type: !23)
!28 = !DILocalVariable(name: "negate", arg: 3, scope: !17, file: !3, line: 8, type: !24)
!29 = !DILocalVariable(name: "sums", scope: !17, file: !3, line: 9, type: !30)
!30 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "sums", file: !3, line: 2, size: 64, elements: !31)
!31 = !{!32, !34}
!32 = !DIDerivedType(tag: DW_TAG_member, name: "low", scope: !30, file: !3, line: 3, baseType: !33, size: 16)
!33 = !DIBasicType(name: "short", size: 16, encoding: DW_ATE_signed)
!34 = !DIDerivedType(tag: DW_TAG_member, name: "high", scope: !30, file: !3, line: 4, baseType: !20, size: 32, offset: 32)
!35 = !DILocalVariable(name: "i", scope: !36, file: !3, line: 10, type: !23)
!36 = distinct !DILexicalBlock(scope: !17, file: !3, line: 10, column: 5)
!37 = !DILocation(line: 0, scope: !17)
!38 = !DILocation(line: 0, scope: !36)
!39 = !DILocation(line: 10, column: 33, scope: !40)
!40 = distinct !DILexicalBlock(scope: !36, file: !3, line: 10, column: 5)
!41 = !DILocation(line: 10, column: 5, scope: !36)
!42 = !DILocation(line: 11, column: 22, scope: !40)
!43 = !{!44, !44, i64 0}
!44 = !{!"omnipotent char", !45, i64 0}
!45 = !{!"Simple C/C++ TBAA"}
!46 = !DILocation(line: 11, column: 43, scope: !40)
!47 = !DILocation(line: 11, column: 33, scope: !40)
!48 = !DILocation(line: 11, column: 31, scope: !40)
!49 = !DILocation(line: 11, column: 19, scope: !40)
!50 = !DILocation(line: 10, column: 39, scope: !40)
!51 = distinct !{!51, !52}
!52 = !{!"llvm.loop.unroll.disable"}
!53 = !DILocation(line: 12, column: 12, scope: !17)
!54 = distinct !{!54, !41, !55, !56, !57}
!55 = !DILocation(line: 11, column: 46, scope: !36)
!56 = !{!"llvm.loop.mustprogress"}
!57 = !{!"llvm.loop.isvectorized", i32 1}
!58 = !DILocation(line: 12, column: 21, scope: !17)
!59 = !DILocation(line: 12, column: 34, scope: !17)
!60 = !{i32 0, i32 32}
!61 = !DILocation(line: 12, column: 64, scope: !17)
!62 = !DILocation(line: 12, column: 5, scope: !17)
