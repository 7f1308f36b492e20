package workload

import "strings"

const passage = `The shop opened at nine, though the owner had been in since seven, moving boxes from the
back room to the pavement and most of them back again. A regular came by for the atlas that
she had ordered in March. "It hasn't come," he said, "but I have something better," and he
climbed the ladder to a shelf that nobody else could reach.

What he brought down was a guide to the cafés of Zürich, printed in 1931 and priced, in pencil,
at €12. Half of its pages were still uncut — a good sign, he thought, or at least an honest one.
She read the first paragraph standing up and the second sitting on the stairs. By noon the rain
had set in, and the ledger showed two sales, one return and a note: "ask about the 東京 maps".

`

// Prose returns size bytes of text, or a few less, with a document's share of
// newlines, quotes and non-ASCII letters.
func Prose(size int) string {
	return strings.ToValidUTF8(strings.Repeat(passage, size/len(passage)+1)[:size], "")
}

// DocumentSize is the length of the text that [DocumentTool] returns.
const DocumentSize = 1_000_000
