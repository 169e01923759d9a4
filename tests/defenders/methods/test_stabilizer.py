import pytest
import torch
from torch.testing import assert_close

from support.steps import TEXTS, deltas, new_classifier, new_step, take_gradient
from textsiege.defenders import model_io as io
from textsiege.defenders.methods.stabilizer import Stabilizer
from textsiege.victims.transformer import add_ons


@pytest.fixture
def guarded(backbone):
    classifier = new_classifier(backbone)
    classifier.attach(Stabilizer(prefix_length=3).build(classifier.model))
    return classifier.double().eval()


def test_a_masked_or_detached_prefix_gives_the_victims_logits(guarded, backbone, monkeypatch):
    batch = new_step(guarded).batch
    attached = guarded(batch)
    plain = new_classifier(backbone).model(input_ids=batch.ids, attention_mask=batch.mask).logits
    attention = add_ons.scaled_dot_product_attention

    def blind_to_prefix(query, key, value, attn_mask):
        return attention(query, key, value, attn_mask=attn_mask & (torch.arange(key.shape[2]) >= 3))

    monkeypatch.setattr(add_ons, "scaled_dot_product_attention", blind_to_prefix)
    assert_close(guarded(batch), plain)
    assert not torch.allclose(attached, plain)


def test_the_exported_prefix_gives_the_modules_logits(guarded, tmp_path):
    io.save(guarded.float(), tmp_path / "saved")
    assert_close(io.load(tmp_path / "saved").logits(TEXTS), guarded.logits(TEXTS))


@pytest.mark.parametrize("filtered", [True, False])
@pytest.mark.parametrize("variant", ["pgd", "freelb"])
def test_the_update_matches_one_example_at_a_time(variant, filtered, guarded):
    texts, labels = [TEXTS[0], TEXTS[1], TEXTS[1], TEXTS[1]], [1, 0, 0, 1]
    step = new_step(guarded, texts, labels)
    method = Stabilizer(steps=2, variant=variant, filter=filtered)
    passes = deltas(method, step)
    update = take_gradient(guarded)

    values = guarded.prefix().detach().requires_grad_()
    with guarded.prefix.replaced_by(values.expand(4, -1, -1, -1, -1)):
        [clean] = torch.autograd.grad(step.loss(), values)
    points = passes[-1:] if variant == "pgd" else passes[1:]
    own = []
    for delta in points:
        for index in range(4):
            alone = new_step(guarded, [texts[index]], [labels[index]])
            part = delta[index : index + 1, : alone.batch.ids.shape[1]]
            with guarded.prefix.replaced_by(values.unsqueeze(0)):
                own += torch.autograd.grad(alone.loss(part), values)
    agreeing = [each for each in own if (each * clean).sum() >= 0]
    kept = agreeing if filtered else own
    guarded.prefix().backward(clean + sum(kept) / len(own))

    assert len(passes) == {"pgd": 4, "freelb": 3}[variant]
    assert 0 < len(agreeing) < len(own)
    assert sum(share for _, share in step.recorded) / len(points) == len(kept) / len(own)
    assert_close(update, take_gradient(guarded))


def test_the_module_is_nine_percent_of_bert_base():
    size = sum(each.numel() for each in add_ons.LearnedPrefix(12, 20, 768).parameters())
    assert size / 109_483_778 == pytest.approx(0.09, abs=0.001)
