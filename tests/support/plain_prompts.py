"""Answers' log-probabilities by plain, batched transformers."""

import torch


@torch.no_grad()
def plain_answers(model, tokenizer, prompts, answers):
    if tokenizer.chat_template:
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        rows = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=True)[
            "input_ids"
        ]
    else:
        rows = tokenizer(prompts)["input_ids"]
    by_beginning, columns = {}, []
    for answer in tokenizer(answers, add_special_tokens=False)["input_ids"]:
        begun = tuple(answer[:-1])
        if begun not in by_beginning:
            by_beginning[begun] = _last_logits(model, rows, answer).log_softmax(dim=-1)
        columns.append(by_beginning[begun][:, range(len(answer)), answer].sum(dim=1))
    return torch.stack(columns, dim=1).numpy()


def _last_logits(model, rows, answer):
    is_seq2seq = model.config.is_encoder_decoder
    rows = rows if is_seq2seq else [row + answer[:-1] for row in rows]
    width = max(map(len, rows))
    ids = torch.tensor([[0] * (width - len(row)) + row for row in rows])
    mask = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows])
    if is_seq2seq:
        return model(ids, attention_mask=mask, labels=torch.tensor([answer] * len(rows))).logits
    places = (mask.cumsum(dim=1) - 1).clamp(min=0)
    kept = len(answer)
    return model(
        ids, attention_mask=mask, position_ids=places, logits_to_keep=kept, use_cache=False
    ).logits
