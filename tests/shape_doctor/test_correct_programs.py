"""Whole programs as people write them. All are correct, so the doctor must say nothing."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torch.utils.data import DataLoader, TensorDataset

from course.shape_doctor.watcher import watch


def train(modules, loss):
    optimiser = torch.optim.Adam(nn.ModuleList(modules).parameters())
    loss.backward()
    nn.utils.clip_grad_norm_(nn.ModuleList(modules).parameters(), 1.0)
    optimiser.step()


def forecaster_with_loader_and_evaluation(b, t, h):
    series = torch.randn(2 * b + t + 1, 3)
    x, y = series.unfold(0, t, 1)[:-1].transpose(1, 2), series[t:, 0]
    lstm, head = nn.LSTM(3, h, 2, batch_first=True, dropout=0.1), nn.Linear(h, 1)
    loader = DataLoader(TensorDataset(x, y), batch_size=b, shuffle=True)
    for xb, yb in loader:
        train([lstm, head], F.mse_loss(head(lstm(xb)[0][:, -1]).squeeze(-1), yb))
    with torch.no_grad():
        guesses = torch.cat([head(lstm(xb)[1][0][-1]) for xb, _ in loader])
        (guesses[:, 0] - y).abs().mean().item()
        window = x[:1]
        for _ in range(3):
            new = head(lstm(window)[0][:, -1:]).expand(1, 1, 3)
            window = torch.cat([window[:, 1:], new], dim=1)


def character_model_with_carried_state_and_sampling(b, t, h):
    embed, gru, head = nn.Embedding(11, h), nn.GRU(h, h), nn.Linear(h, 11)
    text, state = torch.randint(11, (b * (2 * t + 1),)).view(b, -1).t(), None
    for start in (0, t):
        out, state = gru(embed(text[start : start + t]), state)
        targets = text[start + 1 : start + t + 1].reshape(-1)
        train([embed, gru, head], F.cross_entropy(head(out.view(-1, h)), targets))
        state = state.detach()
    token, state = torch.zeros(1, 1, dtype=torch.long), None
    for _ in range(3):
        out, state = gru(embed(token), state)
        token = torch.multinomial(head(out).squeeze().div(0.8).softmax(0), 1).view(1, 1)


def attentive_decoder_with_teacher_forcing(b, t, h):
    embed, head = nn.Embedding(11, h), nn.Linear(2 * h, 11)
    encoder, decoder = nn.GRU(h, h, batch_first=True), nn.GRU(h, h, batch_first=True)
    source, target = torch.randint(1, 11, (b, t)), torch.randint(1, 11, (b, t))
    memory, state = encoder(embed(source))
    token, scores = torch.zeros(b, 1, dtype=torch.long), []
    for step in range(t):
        out, state = decoder(embed(token), state)
        context = torch.bmm(out, memory.transpose(1, 2)).softmax(-1) @ memory
        scores.append(head(torch.cat([out, context], -1)).squeeze(1))
        token = target[:, step : step + 1] if step % 2 else scores[-1].argmax(1, keepdim=True)
    train([embed, encoder, decoder, head], F.cross_entropy(torch.stack(scores, 2), target))


def packed_bidirectional_classifier(b, t, h):
    def collate(rows):
        lengths = torch.tensor([len(row) for row in rows])
        return pad_sequence(rows, batch_first=True), lengths, lengths % 3

    rows = [torch.randn(1 + i % t, 3) for i in range(2 * b + 1)]
    lstm, head = nn.LSTM(3, h, 2, bidirectional=True, batch_first=True), nn.Linear(2 * h, 3)
    for x, lengths, y in DataLoader(rows, batch_size=b, collate_fn=collate):
        out, (state, _) = lstm(pack_padded_sequence(x, lengths, True, enforce_sorted=False))
        out, _ = pad_packed_sequence(out, batch_first=True)
        mean = out.sum(1) / lengths[:, None]
        scores = head(torch.cat([state[-2], state[-1]], 1)) + head(mean)
        train([lstm, head], F.cross_entropy(scores, y))
        (scores.argmax(1) == y).float().mean()


def masked_losses(b, t, h):
    lengths = torch.arange(b) % t + 1
    x = pad_sequence([torch.randn(int(n), 3) for n in lengths], batch_first=True)
    real = torch.arange(x.size(1))[None] < lengths[:, None]
    gru, head, y = nn.GRU(3, h, batch_first=True), nn.Linear(h, 1), torch.randn(real.shape)
    out, _ = gru(x)
    guess = head(out).squeeze(-1)
    loss = (F.mse_loss(guess, y, reduction="none") * real).sum() / real.sum()
    loss = loss + ((guess - y) ** 2)[real].mean()
    last = out.gather(1, (lengths - 1).view(-1, 1, 1).expand(-1, 1, h)).squeeze(1)
    weights = guess.masked_fill(~real, -math.inf).softmax(1)
    pooled = (weights.unsqueeze(-1) * out).sum(1)
    train([gru, head], loss + F.l1_loss(head(last + pooled), y[:, :1]))


def image_models(b, t, h):
    cnn = nn.Sequential(nn.Conv2d(1, h, 3, padding=1), nn.BatchNorm2d(h), nn.MaxPool2d(2))
    lstm, head = nn.LSTM(h * t, h, batch_first=True), nn.Linear(h, 10)
    flat_head = nn.Sequential(nn.Flatten(), nn.Linear(h * t * t, 10), nn.LogSoftmax(1))
    images, y = torch.randn(b, 4 * t * t).view(-1, 1, 2 * t, 2 * t), torch.randint(10, (b,))
    maps = cnn(images)
    columns = maps.permute(0, 3, 1, 2).reshape(b, t, -1)
    loss = F.nll_loss(flat_head(maps), y) + F.cross_entropy(head(lstm(columns)[0][:, -1]), y)
    train([cnn, lstm, head, flat_head], loss)


def hand_written_transformer(b, t, h):
    embed, places, qkv = nn.Embedding(11, 2 * h), nn.Embedding(16, 2 * h), nn.Linear(2 * h, 6 * h)
    tokens = torch.randint(11, (b, t + 1))
    x = embed(tokens[:, :-1]) + places(torch.arange(t))
    q, k, v = (z.view(b, t, 2, h).transpose(1, 2) for z in qkv(x).chunk(3, -1))
    scores = (q @ k.transpose(-2, -1)).masked_fill(torch.ones(t, t).tril() == 0, -math.inf)
    mixed = scores.softmax(-1) @ v + torch.einsum("bhqk,bhkd->bhqd", scores.softmax(3), v)
    folded = mixed.reshape(b * 2, t, h).view(b, 2, t, h)
    x = x + folded.transpose(1, 2).contiguous().view(b, t, 2 * h)
    logits = F.layer_norm(x, (2 * h,)) @ embed.weight.T
    chosen = logits.log_softmax(-1).gather(-1, tokens[:, 1:, None])
    train([embed, places, qkv], -chosen.mean())


def time_first_heads(b, t, h):
    project = nn.Linear(3, 2 * h)
    q = project(torch.randn(t, b, 3)).view(t, b * 2, h).transpose(0, 1)
    out = torch.bmm(torch.bmm(q, q.transpose(1, 2)).softmax(-1), q)
    out = out.transpose(0, 1).contiguous().view(t, b, 2 * h)
    train([project], F.mse_loss(out, torch.randn(t, b, 2 * h)))


def built_in_transformer(b, t, h):
    model, embed = nn.Transformer(2 * h, 2, 1, 1, 8, batch_first=True), nn.Embedding(11, 2 * h)
    source, target = torch.randint(1, 11, (b, t + 1)), torch.randint(1, 11, (b, t))
    mask = nn.Transformer.generate_square_subsequent_mask(t)
    out = model(embed(source), embed(target), tgt_mask=mask, src_key_padding_mask=source == 0)
    train([model, embed], F.cross_entropy((out @ embed.weight.T).transpose(1, 2), target))


def hand_written_lstm(b, t, h):
    gates, head, x = nn.Linear(3 + h, 4 * h), nn.Linear(h, 1), torch.randn(b, t, 3)
    state, cell, outputs = torch.zeros(b, h), torch.zeros(b, h), torch.zeros(b, t, h)
    for step in range(t):
        i, f, g, o = gates(torch.cat([x[:, step], state], 1)).chunk(4, 1)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        outputs[:, step] = state = o.sigmoid() * cell.tanh()
    train([gates, head], (head(outputs[:, -1]) - torch.randn(b, 1)).pow(2).mean())


def autoencoder_with_convolution(b, t, h):
    conv, encoder = nn.Conv1d(3, h, 3, padding=1), nn.GRU(h, h, bidirectional=True)
    decoder, head, x = nn.GRUCell(3, 2 * h), nn.Linear(2 * h, 3), torch.randn(b, t, 3)
    _, final = encoder(conv(x.transpose(1, 2)).permute(2, 0, 1))
    state, steps = final.transpose(0, 1).reshape(b, -1), [torch.zeros(b, 3)]
    for _ in range(t):
        state = decoder(steps[-1], state)
        steps.append(head(state))
    train([conv, encoder, decoder, head], F.mse_loss(torch.stack(steps[1:], 1), x.flip(1)))


def losses_sample_by_sample(b, t, h):
    gru, head, y = nn.GRU(3, h, batch_first=True), nn.Linear(h, 1), torch.randn(b, t, 1)
    out, _ = gru(torch.randn(b, t, 3))
    curve = F.mse_loss(head(out).mean(0), torch.randn(t, 1))
    train([gru, head], curve + sum(F.mse_loss(head(out[i]), y[i]) for i in range(b)))
    out, _ = gru(torch.randn(b, t, 3))
    F.mse_loss(head(out[-1]), y[-1])


def padding_avoided_by_choosing_samples(b, t, h):
    lengths = torch.tensor([max(t - 2 * i, 1) for i in range(b)])
    x = pad_sequence([torch.randn(int(n), 3) for n in lengths], batch_first=True)
    gru, cell, head = nn.GRU(3, h, batch_first=True), nn.GRUCell(3, h), nn.Linear(h, 1)
    for i, n in enumerate(lengths):
        head(gru(x[i : i + 1, :n])[1][-1])
        head(gru(x[i, :n])[0][-1])
    out, _ = gru(x)
    head(torch.stack([out[i][n - 1] for i, n in enumerate(lengths)]))
    head(gru(x)[1][-1][lengths == t])
    states, kept = [torch.zeros(b, h)], torch.zeros(b, h)
    for step in range(t):
        states.append(cell(x[:, step], states[-1]))
        real = lengths > step
        kept = kept.index_put((real,), cell(x[real, step], kept[real]))
    head(kept) + head(torch.stack([states[n][i] for i, n in enumerate(lengths)]))


def padded_decoder_with_a_loss_at_each_step(b, t, h):
    rows = [torch.randint(1, 11, (max(t + 1 - 2 * i, 2),)) for i in range(b)]
    tokens, state, loss = pad_sequence(rows), None, 0
    embed, cell, head = nn.Embedding(11, h, padding_idx=0), nn.LSTMCell(h, h), nn.Linear(h, 11)
    for now, following in zip(tokens[:-1], tokens[1:]):
        state = cell(embed(now), state)
        loss += F.cross_entropy(head(state[0]), following, ignore_index=0)
    train([embed, cell, head], loss)


def one_head_shared_by_both_directions(b, t, h):
    gru, head = nn.GRU(3, h, bidirectional=True), nn.Linear(h, 5)
    out, _ = gru(torch.randn(t, b, 3))
    guess = head(out.reshape(-1, h)).view(t, b, 2, 5).mean(2)
    train([gru, head], F.mse_loss(guess, torch.randn(t, b, 5)))


@pytest.mark.parametrize("sizes", [(5, 7, 6), (4, 4, 4), (1, 6, 3), (2, 8, 4), (3, 2, 3)], ids=str)
@pytest.mark.parametrize(
    "program",
    [
        forecaster_with_loader_and_evaluation,
        character_model_with_carried_state_and_sampling,
        attentive_decoder_with_teacher_forcing,
        packed_bidirectional_classifier,
        masked_losses,
        image_models,
        hand_written_transformer,
        time_first_heads,
        built_in_transformer,
        hand_written_lstm,
        autoencoder_with_convolution,
        losses_sample_by_sample,
        padding_avoided_by_choosing_samples,
        padded_decoder_with_a_loss_at_each_step,
        one_head_shared_by_both_directions,
    ],
)
def test_a_correct_program_gets_no_finding(program, sizes):
    torch.manual_seed(0)
    with watch() as report:
        program(*sizes)
    assert report.findings == []


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_keras_on_torch_gets_no_finding(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    import keras

    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((6,)),
            layers.Embedding(9, 4, mask_zero=True),
            layers.Bidirectional(layers.LSTM(4, return_sequences=True)),
            layers.GRU(4),
            layers.Dense(3, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    tokens = torch.randint(1, 9, (8, 6))
    tokens[::2, 3:] = 0
    with watch() as report:
        model.fit(tokens.numpy(), tokens[:, 0].numpy() % 3, batch_size=4, verbose=0)
        model.predict(tokens.numpy(), verbose=0)
    assert report.findings == []
