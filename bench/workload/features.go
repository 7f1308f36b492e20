package workload

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
)

// The tools of [Wide] that do more than return a value.
var (
	CountTool  = Tool{"count", "Counts the shelves, and reports each."}
	BorrowTool = Tool{"borrow", "Fails, because the book is out."}
)

// CountArgs are the arguments of [CountTool].
type CountArgs struct {
	Reports int `json:"reports" doc:"How many reports of progress to send."`
}

// Counting is the message of every report.
const Counting = "counting the shelves"

// Count reports 1 to args.Reports, or until one fails.
func Count(args CountArgs, report func(progress, total float64) error) (string, error) {
	for i := range args.Reports {
		if err := report(float64(i+1), float64(args.Reports)); err != nil {
			return "", err
		}
	}
	return Done, nil
}

// TitleArgs are the arguments of [BorrowTool] and [ReviewPrompt].
type TitleArgs struct {
	Title string `json:"title" doc:"The book."`
}

// OnLoan is the message with which [BorrowTool] fails.
func OnLoan(args TitleArgs) string { return "“" + args.Title + "” is on loan" }

// ReviewPrompt names the prompt, whose argument completes by [CompleteTitle].
const ReviewPrompt = "review"

// Review is the prompt's one message.
func Review(args TitleArgs) string {
	return "Review “" + args.Title + "” in the manner of this passage:\n\n" + passage
}

// Titles are the shop's books.
var Titles = []string{
	"Dune", "Les Misérables", "The Left Hand of Darkness", "Cien años de soledad",
	"Middlemarch", "Die Verwandlung", "\"Surely You're Joking, Mr. Feynman!\"", "雪国",
	"Things Fall Apart", "The Name of the Rose", "À la recherche du temps perdu", "Beloved",
}

// CompleteTitle returns the titles that begin as typed.
func CompleteTitle(typed string) []string {
	var matches []string
	for _, title := range Titles {
		if strings.HasPrefix(title, typed) {
			matches = append(matches, title)
		}
	}
	return matches
}

// How [Blob] is published.
const (
	BlobURI      = "library://scan"
	BlobMIMEType = "application/octet-stream"
)

// Blob returns the same 10 MB of noise in every process.
var Blob = sync.OnceValue(func() []byte {
	blob := make([]byte, 10_000_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(blob) // it cannot fail
	return blob
})

// Layers is how many middlewares wrap a call in [Middleware].
const Layers = 3

type layersKey struct{}

// EnterLayer is the work of one middleware.
func EnterLayer(ctx context.Context) context.Context {
	entered, _ := ctx.Value(layersKey{}).(int)
	return context.WithValue(ctx, layersKey{}, entered+1)
}

// AddLayers is [Add] plus the layers entered, so that a skipped one shows.
func AddLayers(ctx context.Context, args AddArgs) Sum {
	entered, _ := ctx.Value(layersKey{}).(int)
	return Sum{Add(args).Sum + entered}
}

// BranchHeader names the caller's branch in [PerCaller].
const BranchHeader = "X-Branch"

// MaySee gives a branch its own tools, and a caller from no branch all of them.
func MaySee(branch, tool string) bool { return strings.HasPrefix(tool, branch) }
