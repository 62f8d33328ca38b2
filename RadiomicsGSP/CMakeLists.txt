file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} RadiomicsGSPSlicer/*.py)
slicerMacroBuildScriptedModule(NAME RadiomicsGSP SCRIPTS RadiomicsGSP.py ${scripts} WITH_GENERIC_TESTS)

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT RadiomicsGSP.py)
endif()
