"""Export the simulator's human mesh from Anny to src/avp/avp/data/human.npz.

Anny is too heavy to load at run time, so the result is committed. To make it again, in an environment of its
own:

    pip install anny==0.6.2 fast-simplification scipy
    python tools/export_mesh.py
"""

from pathlib import Path

import anny
import fast_simplification
import numpy as np
import trimesh
from scipy.spatial import ConvexHull, KDTree

DESTINATION = Path(__file__).parents[1] / "src/avp/avp/data/human.npz"
TRIANGLES = 5000  # enough for a nose and fingers; software rendering pays for each one
CLOTH = 0.008  # m that clothes and shoes stand off the skin
#: Slim man, heavy man, slim woman, heavy woman.
PHENOTYPES = [
    {"gender": gender, "weight": weight, "age": 0.7} for gender in (0.0, 1.0) for weight in (0.4, 1.0)
]
#: Anny faces -y; ours face +x.
R_OURS_ANNY = np.array([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])

#: Our bones, in the order of avp.sim.rig, each with the bone of Anny's that starts it. Anny's other bones go
#: with their parents.
BONES = {
    "pelvis": "root",
    "chest": "spine02",
    "head": "neck03",
    "left_upper_arm": "upperarm01.L",
    "right_upper_arm": "upperarm01.R",
    "left_forearm": "lowerarm01.L",
    "right_forearm": "lowerarm01.R",
    "left_thigh": "upperleg01.L",
    "right_thigh": "upperleg01.R",
    "left_shin": "lowerleg01.L",
    "right_shin": "lowerleg01.R",
    "left_foot": "foot.L",
    "right_foot": "foot.R",
}


def merged_weights(model: anny.Anny) -> np.ndarray:
    """(vertices, our bones) skinning weights."""
    starts = list(BONES.values())
    ours: list[int] = []
    for label, parent in zip(model.bone_labels, model.bone_parents, strict=True):
        ours.append(starts.index(label) if label in starts else ours[parent])
    bones = np.array(ours)[model.vertex_bone_indices.numpy()]
    weights = np.zeros((len(bones), len(BONES)))
    np.add.at(weights, (np.arange(len(bones))[:, None], bones), model.vertex_bone_weights.numpy())
    return weights


def drape(vertices: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Move each vertex `share` of the way out to the convex hull of that part, as cloth spans hollows."""
    part = vertices[share > 0.5]
    planes = ConvexHull(part).equations
    centre = part.mean(axis=0)
    moved = share > 0
    outward = vertices[moved] - centre
    room = -(planes[:, :3] @ centre + planes[:, 3])
    stretch = 1 / (outward @ planes[:, :3].T / room).max(axis=1)
    draped = vertices.copy()
    draped[moved] += (share[moved] * (stretch.clip(min=1) - 1))[:, None] * outward
    return draped


def dress(vertices: np.ndarray, faces: np.ndarray, weights: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Hide the anatomy under the shape of a shirt, trousers and shoes."""
    weight = dict(zip(BONES, weights.T, strict=True))
    height = vertices[:, 2]
    hip, shoulder, knee = joints[[11, 5, 13], 2]
    trunk = np.interp(height, [hip - 0.04, hip + 0.04, shoulder - 0.06, shoulder], [0, 1, 1, 0])
    trunk *= weight["pelvis"] + weight["chest"]
    shoes = weight["left_foot"] + weight["right_foot"]
    legs = sum(weight[f"{side}_{bone}"] for side in ("left", "right") for bone in ("thigh", "shin"))

    mesh = trimesh.Trimesh(vertices, faces, process=False)
    average = trimesh.smoothing.laplacian_calculation(mesh).tocsr()
    for _ in range(12):
        vertices = vertices + (0.8 * trunk + 0.3 * legs + shoes)[:, None] * (average @ vertices - vertices)
    for part in (0.8 * trunk, weight["left_foot"], weight["right_foot"]):
        vertices = drape(vertices, part)
    trouser_legs = legs * np.interp(height, [0.1, 0.14, knee, hip], [1.0, 2.2, 1.6, 0.5])
    normals = trimesh.Trimesh(vertices, faces, process=False).vertex_normals
    return vertices + CLOTH * (0.6 * trunk + trouser_legs + 0.5 * shoes)[:, None] * normals


def main() -> None:
    model = anny.Anny()
    regressor = anny.KeypointsRegressor.coco(model)
    faces, weights = model.faces.numpy(), merged_weights(model)

    bodies, skeletons = [], []
    for phenotype in PHENOTYPES:
        output = model(phenotype_kwargs=phenotype)
        vertices = output["vertices"][0].numpy() @ R_OURS_ANNY.T
        joints = regressor(output)[0, :17].numpy() @ R_OURS_ANNY.T  # COCO's order; the feet follow
        origin = [joints[11, 0], 0, vertices[:, 2].min()]
        scale = 1.75 / np.ptp(vertices[:, 2])
        skeletons.append((joints - origin) * scale)
        bodies.append(dress((vertices - origin) * scale, faces, weights, skeletons[-1]))

    mean = np.mean(bodies, axis=0)
    kept, kept_faces = fast_simplification.simplify(mean, faces, target_count=TRIANGLES, agg=3)
    nearest = KDTree(mean).query(kept)[1]
    np.savez_compressed(
        DESTINATION,
        vertices=np.float16([kept + (body - mean)[nearest] for body in bodies]),
        joints=np.float32(skeletons),
        faces=np.uint16(kept_faces),
        weights=np.uint8(np.round(255 * weights[nearest])),
        bones=list(BONES),
    )
    print(f"{DESTINATION}: {len(kept)} vertices, {len(kept_faces)} triangles")


if __name__ == "__main__":
    main()
