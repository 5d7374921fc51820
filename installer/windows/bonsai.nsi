; Installs for one user, with no administrator. building.py gives the values in capitals.
;
;   setup.exe      /S  /PATH=1|0  /LOGIN=1|0  /DESKTOP=1|0  /D=folder (last, without quotes)
;   the uninstaller  /S  /DELETEDATA

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include Sections.nsh
!include WinVer.nsh
!include x64.nsh
!include "${ENDINGS}"

!define PROGRAM "$INSTDIR\bonsai-desktop.exe"
!define COMMAND "$INSTDIR\bonsai.exe"
!define UNINSTALLER "$INSTDIR\Uninstall Bonsai.exe"
!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Bonsai"
!define CLASSES "Software\Classes"
!define FILE_TYPE "Bonsai.File"

Name "Bonsai"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Bonsai"
InstallDirRegKey HKCU "${KEY}" "InstallLocation"
RequestExecutionLevel user
ManifestDPIAware true
BrandingText "Bonsai ${VERSION}"
SetCompressor zlib
; Otherwise a silent install passes over a file in use, and reports success.
AllowSkipFiles off

VIProductVersion "${NUMBERS}.0"
VIAddVersionKey ProductName "Bonsai"
VIAddVersionKey ProductVersion "${VERSION}"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey FileDescription "Bonsai installer"
VIAddVersionKey LegalCopyright "MIT licence"

!ifdef SIGNING_PYTHON
  !uninstfinalize 'call "${SIGNING_PYTHON}" -m installer.windows.signing "%1"' = 0
!endif

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_COMPONENTSPAGE_NODESC
!define MUI_COMPONENTSPAGE_TEXT_TOP "$(Summary)$\r$\n$(LeaveAsIs)"
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!define MUI_FINISHPAGE_RUN_TEXT "$(Open)"
!insertmacro MUI_PAGE_COMPONENTS
!define MUI_PAGE_CUSTOMFUNCTION_PRE SkipInAnUpgrade
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
UninstPage custom un.AskAboutData un.NoteAnswer
!insertmacro MUI_UNPAGE_INSTFILES
!include "${WORDS}"

Var DeleteData
Var DataBox

; Leaves the exit code in $0, and the output in $1. Its console stays hidden, and unlike the
; windowed program a damaged one opens no dialog.
!macro Setup STEP
  nsExec::ExecToStack '"${COMMAND}" --setup ${STEP}'
  Pop $0
  Pop $1
!macroend

; Only what was installed goes: the folder may hold the person's own files too.
!macro RemoveProgram
  ${If} ${FileExists} "$INSTDIR\_internal\bonsai_desktop\*.*"
    DetailPrint "$(Closing)"
    ${Do}
      !insertmacro Setup close
      ClearErrors
      Delete "${PROGRAM}"
      ${IfNot} ${Errors}
        Delete "${COMMAND}"
      ${EndIf}
      ${IfNot} ${Errors}
        ${Break}
      ${EndIf}
      ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(StillRunning)" /SD IDCANCEL IDRETRY`
        SetErrorLevel 2
        Abort
      ${EndIf}
    ${Loop}
    RMDir /r "$INSTDIR\_internal"
  ${EndIf}
!macroend

!macro Offer ENDING
  WriteRegStr HKCU "${CLASSES}\${ENDING}\OpenWithProgids" "${FILE_TYPE}" ""
!macroend

!macro Withdraw ENDING
  DeleteRegValue HKCU "${CLASSES}\${ENDING}\OpenWithProgids" "${FILE_TYPE}"
  DeleteRegKey /ifnosubkeys /ifnovalues HKCU "${CLASSES}\${ENDING}\OpenWithProgids"
  DeleteRegKey /ifnosubkeys /ifnovalues HKCU "${CLASSES}\${ENDING}"
!macroend

!macro TellWindows
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
!macroend

Section "Bonsai"
  SectionIn RO
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "${SOURCE}\*"
  WriteUninstaller "${UNINSTALLER}"
  CreateShortcut "$SMPROGRAMS\Bonsai.lnk" "${PROGRAM}"

  WriteRegStr HKCU "${KEY}" DisplayName "Bonsai"
  WriteRegStr HKCU "${KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${KEY}" DisplayIcon "${PROGRAM}"
  WriteRegStr HKCU "${KEY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${KEY}" UninstallString '"${UNINSTALLER}"'
  WriteRegStr HKCU "${KEY}" QuietUninstallString '"${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${KEY}" EstimatedSize ${KILOBYTES}
  WriteRegDWORD HKCU "${KEY}" NoModify 1
  WriteRegDWORD HKCU "${KEY}" NoRepair 1

  WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\DefaultIcon" "" "${PROGRAM},0"
  WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\shell\open\command" "" '"${PROGRAM}" "%1"'
  !insertmacro ForEachEnding Offer
SectionEnd

Section "$(Shortcut)" DESKTOP_SECTION
  CreateShortcut "$DESKTOP\Bonsai.lnk" "${PROGRAM}"
SectionEnd

Section /o "$(AtLogin)" LOGIN_SECTION
  WriteRegStr HKCU "${RUN_KEY}" "${RUN_VALUE}" '"${PROGRAM}"'
SectionEnd

Section /o "$(Command)" PATH_SECTION
  !insertmacro Setup add-to-path
  WriteRegDWORD HKCU "${KEY}" OnPath 1
SectionEnd

Section "-Undo what is no longer chosen"
  ${IfNot} ${SectionIsSelected} ${DESKTOP_SECTION}
    Delete "$DESKTOP\Bonsai.lnk"
  ${EndIf}
  ${IfNot} ${SectionIsSelected} ${LOGIN_SECTION}
    DeleteRegValue HKCU "${RUN_KEY}" "${RUN_VALUE}"
  ${EndIf}
  ReadRegDWORD $2 HKCU "${KEY}" OnPath
  ${IfNot} ${SectionIsSelected} ${PATH_SECTION}
  ${AndIf} $2 == 1
    !insertmacro Setup remove-from-path
    DeleteRegValue HKCU "${KEY}" OnPath
  ${EndIf}
  !insertmacro TellWindows
SectionEnd

!macro ChooseByOption OPTION SECTION
  ${GetParameters} $0
  StrCpy $1 ""
  ${GetOptions} $0 "${OPTION}" $1
  ${If} $1 == 1
    !insertmacro SelectSection ${SECTION}
  ${ElseIf} $1 == 0
    !insertmacro UnselectSection ${SECTION}
  ${EndIf}
!macroend

Function .onInit
  ${IfNot} ${AtLeastWin10}
  ${OrIfNot} ${RunningX64}
    MessageBox MB_ICONSTOP "$(TooOld)" /SD IDOK
    SetErrorLevel 2
    Quit
  ${EndIf}

  ; An upgrade starts from how things are now.
  ReadRegStr $0 HKCU "${KEY}" InstallLocation
  ${If} $0 != ""
  ${AndIfNot} ${FileExists} "$DESKTOP\Bonsai.lnk"
    !insertmacro UnselectSection ${DESKTOP_SECTION}
  ${EndIf}
  ReadRegStr $0 HKCU "${RUN_KEY}" "${RUN_VALUE}"
  ${If} $0 != ""
    !insertmacro SelectSection ${LOGIN_SECTION}
  ${EndIf}
  ReadRegDWORD $0 HKCU "${KEY}" OnPath
  ${If} $0 == 1
    !insertmacro SelectSection ${PATH_SECTION}
  ${EndIf}

  !insertmacro ChooseByOption "/DESKTOP=" ${DESKTOP_SECTION}
  !insertmacro ChooseByOption "/LOGIN=" ${LOGIN_SECTION}
  !insertmacro ChooseByOption "/PATH=" ${PATH_SECTION}
FunctionEnd

; Another folder would leave the older copy behind.
Function SkipInAnUpgrade
  ${If} ${FileExists} "${UNINSTALLER}"
    Abort
  ${EndIf}
FunctionEnd

Function un.onInit
  ${GetParameters} $0
  ClearErrors
  ${GetOptions} $0 "/DELETEDATA" $1
  ${IfNot} ${Errors}
    StrCpy $DeleteData ${BST_CHECKED}
  ${EndIf}
FunctionEnd

Function un.AskAboutData
  !insertmacro MUI_HEADER_TEXT "$(Uninstall)" "$(DataStays)"
  nsDialogs::Create 1018
  Pop $0
  ${NSD_CreateLabel} 0 0 100% 40u "$(DataPlace)"
  Pop $0
  !insertmacro Setup data-size
  StrCpy $2 ""
  ${If} $0 == 0
    StrCpy $2 " $(Frees)"
  ${EndIf}
  ${NSD_CreateCheckBox} 0 44u 100% 24u "$(DeleteData)$2"
  Pop $DataBox
  ${NSD_SetState} $DataBox $DeleteData
  nsDialogs::Show
FunctionEnd

Function un.NoteAnswer
  ${NSD_GetState} $DataBox $DeleteData
FunctionEnd

Section Uninstall
  !insertmacro Setup remove-from-path
  ${If} $DeleteData == ${BST_CHECKED}
    !insertmacro Setup close
    !insertmacro Setup remove-data
    ${If} $0 != 0
      MessageBox MB_ICONEXCLAMATION "$(NotDeleted)" /SD IDOK
    ${EndIf}
  ${EndIf}
  !insertmacro RemoveProgram
  Delete "${UNINSTALLER}"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\Bonsai.lnk"
  Delete "$DESKTOP\Bonsai.lnk"
  DeleteRegValue HKCU "${RUN_KEY}" "${RUN_VALUE}"
  !insertmacro ForEachEnding Withdraw
  DeleteRegKey HKCU "${CLASSES}\${FILE_TYPE}"
  DeleteRegKey HKCU "${KEY}"
  !insertmacro TellWindows
SectionEnd
