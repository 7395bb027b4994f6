"""A short, seeded sample of the campaign on gradients."""

from generated import gradient_campaign


def test_generated_gradients_agree_with_eager(tmp_path, capsys):
    assert gradient_campaign.main(["--programs", "10", "--save", str(tmp_path)]) == 0
    assert capsys.readouterr().out == "10 compiled\n"
