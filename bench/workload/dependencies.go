package workload

import "sync/atomic"

// Tariff is the dependency that needs no cleanup.
type Tariff struct{ centsPerCopy int }

// CurrentTariff provides a [Tariff].
func CurrentTariff() *Tariff { return &Tariff{centsPerCopy: 1250} }

// Transaction is the dependency that must be cleaned up.
type Transaction struct{ alongside int64 }

var openTransactions atomic.Int64

// Begin provides a [Transaction], and the func that ends it with a call's outcome.
func Begin() (*Transaction, func(error) error, error) {
	return &Transaction{alongside: openTransactions.Add(1) - 1}, endTransaction, nil
}

func endTransaction(error) error {
	openTransactions.Add(-1)
	return nil
}

// QuoteArgs are the arguments of [Quote].
type QuoteArgs struct {
	ISBN   string `json:"isbn" doc:"The edition."`
	Copies int    `json:"copies" doc:"How many copies." jsonschema:"minimum=1"`
}

// Quotation is the result of [Quote].
type Quotation struct {
	ISBN  string `json:"isbn"`
	Cents int    `json:"cents"`
	// Contended gives away a skipped cleanup, when calls come one at a time.
	Contended bool `json:"contended"`
}

// Quote is the call with two dependencies.
func Quote(args QuoteArgs, tariff *Tariff, tx *Transaction) Quotation {
	return Quotation{ISBN: args.ISBN, Cents: args.Copies * tariff.centsPerCopy, Contended: tx.alongside > 0}
}

// QuoteByHand is [Quote] for a framework that injects nothing.
func QuoteByHand(args QuoteArgs) (Quotation, error) {
	tx, end, err := Begin()
	if err != nil {
		return Quotation{}, err
	}
	quotation := Quote(args, CurrentTariff(), tx)
	return quotation, end(nil)
}
