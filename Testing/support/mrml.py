"""A real MRML scene on slicer-core, with pictures of its views."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy


class Host:
    """What the desktop application sets up, less Qt."""

    def __init__(self, cache):
        self.scene = scene = slicer.vtkMRMLScene()
        self.application = application = slicer.vtkSlicerApplicationLogic()
        application.SetMRMLScene(scene)
        application.SetSliceLogics(vtk.vtkCollection())
        application.SetViewLogics(vtk.vtkCollection())
        manager, files = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        cache.mkdir()
        manager.SetRemoteCacheDirectory(str(cache))
        files.SetCacheManager(manager)
        scene.SetCacheManager(manager)
        scene.SetDataIOManager(files)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
        self.logics = {}
        for name in ("Color", "CamerasModule", "Volumes", "SegmentationsModule", "Models", "Tables", "Plots"):
            logic = getattr(slicer, f"vtkSlicer{name}Logic")()
            logic.SetMRMLApplicationLogic(application)
            logic.SetMRMLScene(scene)
            module = {"Color": "Colors"}.get(name, name.removesuffix("Module"))
            application.SetModuleLogic(module, logic)
            self.logics[module] = logic

    def load_volume(self, path):
        """With Slicer's own reader."""
        return self.logics["Volumes"].AddArchetypeVolume(str(path), path.name.split(".")[0], 0)

    def load_segmentation(self, path):
        return self.logics["Segmentations"].LoadSegmentationFromFile(str(path))

    def node_count(self):
        return self.scene.GetNumberOfNodes()

    def transform(self, matrix):
        node = self.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
        node.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(np.array(matrix, float)))
        return node

    def warp(self, shift):
        """A thin-plate spline, which Slicer takes for a warp, although this one only shifts."""
        corners = [np.array(index) * 400.0 - 200 for index in np.ndindex(2, 2, 2)]
        spline, source, target = vtk.vtkThinPlateSplineTransform(), vtk.vtkPoints(), vtk.vtkPoints()
        for corner in corners:
            source.InsertNextPoint(corner)
            target.InsertNextPoint(corner + shift)
        spline.SetSourceLandmarks(source)
        spline.SetTargetLandmarks(target)
        spline.SetBasisToR()
        node = self.scene.AddNewNodeByClass("vtkMRMLTransformNode")
        node.SetAndObserveTransformToParent(spline)
        return node


class View:
    """An offscreen window with some of Slicer's displayable managers."""

    SIZE = 300

    def __init__(self, host, factory, managers, node):
        self.renderer, self.window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        self.window.SetOffScreenRendering(True)
        self.window.SetSize(self.SIZE, self.SIZE)
        self.window.AddRenderer(self.renderer)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.window)
        factory.SetMRMLApplicationLogic(host.application)
        for name in managers:
            if not factory.IsDisplayableManagerRegistered(name):
                factory.RegisterDisplayableManager(name)
        self.group = slicer.vtkMRMLDisplayableManagerGroup()
        self.group.Initialize(factory, self.renderer)
        self.group.SetMRMLDisplayableNode(node)

    def picture(self):
        """[y, x, RGB], with y upwards."""
        self.renderer.ResetCameraClippingRange()
        self.window.Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(self.window)
        grab.ReadFrontBufferOff()
        grab.Update()
        return vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).reshape(self.SIZE, self.SIZE, 3).astype(int)


def view_3d(host):
    node = host.scene.AddNewNodeByClass("vtkMRMLViewNode")
    node.SetLayoutName("1")
    managers = [f"vtkMRML{name}DisplayableManager" for name in ("Camera", "View", "Model", "ColorLegend")]
    return View(host, slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance(), managers, node)


def view_slice(host):
    logic = slicer.vtkMRMLSliceLogic()
    logic.SetMRMLApplicationLogic(host.application)
    logic.SetMRMLScene(host.scene)
    node = logic.AddSliceNode("Red")
    node.SetOrientationToAxial()
    node.SetDimensions(View.SIZE, View.SIZE, 1)
    view = View(host, slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance(), [], node)
    mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    actor.SetMapper(mapper)
    view.renderer.AddViewProp(actor)
    view.window.AddObserver("StartEvent", lambda *_: mapper.SetInputConnection(logic.GetImageDataConnection()))
    view.node = node
    return view
