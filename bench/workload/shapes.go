package workload

import (
	"fmt"
	"net/netip"
	"strconv"
	"time"
)

// The tools of [Wide] that differ in the shape of their arguments.
var (
	RelabelTool = Tool{"relabel", "Relabels a parcel."}
	RollUpTool  = Tool{"roll_up", "Counts the books in and under each category."}
	TotalTool   = Tool{"total_stock", "Totals each title's stock over the branches."}
	RenewTool   = Tool{"renew", "Renews loans for two weeks, at a fee."}
	PayTool     = Tool{"pay", "Takes a payment by card or by transfer."}
)

// Box is one level of a [Parcel].
type Box[Contents any] struct {
	Label  string   `json:"label" jsonschema:"minLength=1"`
	Grams  int      `json:"grams" jsonschema:"minimum=0"`
	Inside Contents `json:"inside"`
}

// Parcel is the deep type: lines under eight levels of objects.
type Parcel = Box[Box[Box[Box[Box[Box[Box[Box[[]Line]]]]]]]]

// Relabel changes the outermost label.
func Relabel(parcel Parcel) Parcel {
	parcel.Label = "Fragile: " + parcel.Label
	return parcel
}

// Category is the recursive type.
type Category struct {
	Name     string     `json:"name" jsonschema:"minLength=1"`
	Books    int        `json:"books" jsonschema:"minimum=0"`
	Children []Category `json:"children"`
}

// RollUp adds to each category the books of those under it.
func RollUp(category Category) Category {
	total := Category{category.Name, category.Books, make([]Category, len(category.Children))}
	for i, child := range category.Children {
		total.Children[i] = RollUp(child)
		total.Books += total.Children[i].Books
	}
	return total
}

// Stock is copies by branch, and then by title.
type Stock struct {
	Branches map[string]map[string]int `json:"branches"`
}

// Totals is copies by title.
type Totals struct {
	Titles map[string]int `json:"titles"`
}

// Total adds up the branches.
func Total(stock Stock) Totals {
	totals := Totals{map[string]int{}}
	for _, titles := range stock.Branches {
		for title, copies := range titles {
			totals.Titles[title] += copies
		}
	}
	return totals
}

// Cents is money, which JSON has as a decimal with two places.
type Cents int

// MarshalJSON implements json.Marshaler.
func (c Cents) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "%d.%02d", c/100, c%100), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Cents) UnmarshalJSON(data []byte) error {
	amount, err := strconv.ParseFloat(string(data), 64)
	*c = Cents(amount*100 + 0.5)
	return err
}

// Loan has only fields that encode themselves.
type Loan struct {
	Due   time.Time  `json:"due"`
	Kiosk netip.Addr `json:"kiosk"`
	Fee   Cents      `json:"fee"`
}

// Loans are the argument and the result of [Renew].
type Loans struct {
	Loans []Loan `json:"loans"`
}

// Renew extends every loan.
func Renew(loans Loans) Loans {
	renewed := make([]Loan, len(loans.Loans))
	for i, loan := range loans.Loans {
		renewed[i] = Loan{loan.Due.AddDate(0, 0, 14), loan.Kiosk, loan.Fee + 75}
	}
	return Loans{renewed}
}

// Payment is what [PaymentSchema] describes.
type Payment struct {
	Method string `json:"method"`
	Cents  int    `json:"cents"`
	Card   string `json:"card,omitempty"`
	IBAN   string `json:"iban,omitempty"`
}

// PaymentSchema has a condition, which no tag can say.
const PaymentSchema = `{
	"type": "object", "additionalProperties": false, "required": ["method", "cents"],
	"properties": {
		"method": {"enum": ["card", "transfer"]},
		"cents": {"type": "integer", "minimum": 1},
		"card": {"type": "string", "pattern": "^[0-9]{16}$"},
		"iban": {"type": "string", "pattern": "^[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}$"}
	},
	"if": {"properties": {"method": {"const": "card"}}},
	"then": {"required": ["card"]},
	"else": {"required": ["iban"]}
}`

// Pay returns a receipt.
func Pay(payment Payment) string {
	return strconv.Itoa(payment.Cents) + " by " + payment.Method + " from " + payment.Card + payment.IBAN
}
