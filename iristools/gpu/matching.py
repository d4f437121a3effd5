"""The matcher's counts as matrix products, for a GPU."""

import numpy as np
import torch

TILE = 8192  # references at a time


def best_turns(
    probes: tuple[np.ndarray, np.ndarray],
    gallery: tuple[np.ndarray, np.ndarray],
    references: np.ndarray,
    turns: np.ndarray,
    weights: np.ndarray,
    *,
    device: str,
) -> tuple[np.ndarray, ...]:
    """What `kernel.best_turns` gives, exactly: sums of ±1 lose nothing in float32."""
    cells, planes = len(weights) - 1, probes[0].shape[1]
    table = torch.from_numpy(weights).to(device)

    def signs_and_masks(codes: np.ndarray, masks: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        packed = torch.from_numpy(np.concatenate([masks[:, None], codes], 1).view(np.uint8)).to(device)
        bits = (packed[..., None] >> torch.arange(8, dtype=torch.uint8, device=device)) & 1
        bits = bits.flatten(2)[..., :cells].float()
        return (2 * bits[:, 1:] - 1) * bits[:, :1], bits[:, 0]

    signs, masks = signs_and_masks(*probes)
    signs = torch.stack([signs.roll(-int(turn), -1).flatten(1) for turn in turns], 1)
    masks = torch.stack([masks.roll(-int(turn), -1) for turn in turns], 1)
    parts = []
    for start in range(0, len(references), TILE):
        tile = references[start : start + TILE]
        their_signs, their_masks = signs_and_masks(gallery[0][tile], gallery[1][tile])
        margin, common = (signs @ their_signs.flatten(1).T).long(), (masks @ their_masks.T).long()
        best, turn = (margin * table[common]).nan_to_num(-torch.inf, neginf=-torch.inf).max(1, keepdim=True)
        margin, common = (x.gather(1, turn) * best.isfinite() for x in (margin, common))
        parts.append(torch.cat([(common * planes - margin) // 2, common, turn], 1).int().cpu())
    return tuple(torch.cat(parts, 2).transpose(0, 1).numpy())
