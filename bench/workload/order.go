package workload

// Order is the nested argument of [Price].
type Order struct {
	Reference string   `json:"reference" doc:"The buyer's reference." jsonschema:"minLength=4,maxLength=32"`
	Shipping  string   `json:"shipping" doc:"How to send it." jsonschema:"enum=standard,enum=express,enum=pickup"`
	Customer  Customer `json:"customer" doc:"Who is buying."`
	Lines     []Line   `json:"lines" doc:"What they are buying." jsonschema:"minItems=1,maxItems=100"`
	Note      string   `json:"note,omitempty" doc:"A note for the packer."`
}

// Customer is the buyer of an [Order].
type Customer struct {
	Name    string  `json:"name" doc:"Full name." jsonschema:"minLength=1"`
	Email   string  `json:"email" doc:"Where the receipt goes."`
	Address Address `json:"address" doc:"Where the parcel goes."`
}

// Address is a postal address.
type Address struct {
	Street   string `json:"street" doc:"Street and number."`
	City     string `json:"city" doc:"Town or city."`
	Postcode string `json:"postcode" doc:"Postal code."`
	Country  string `json:"country" doc:"ISO 3166 code." jsonschema:"minLength=2,maxLength=2"`
}

// Line is one title in an [Order].
type Line struct {
	ISBN      string   `json:"isbn" doc:"The edition."`
	Title     string   `json:"title" doc:"The title as printed."`
	Quantity  int      `json:"quantity" doc:"How many copies." jsonschema:"minimum=1,maximum=999"`
	UnitPrice float64  `json:"unit_price" doc:"The price of one copy." jsonschema:"minimum=0"`
	Gift      bool     `json:"gift" doc:"Whether to wrap it."`
	Tags      []string `json:"tags" doc:"Shelf labels."`
}

// Invoice is the result of [Price], about as large as its order.
type Invoice struct {
	Reference string        `json:"reference"`
	Customer  Customer      `json:"customer"`
	Lines     []InvoiceLine `json:"lines"`
	Total     float64       `json:"total" jsonschema:"minimum=0"`
}

// InvoiceLine is one priced line of an [Invoice].
type InvoiceLine struct {
	Item   Line    `json:"item"`
	Amount float64 `json:"amount"`
}

// Price totals an order.
func Price(order Order) Invoice {
	invoice := Invoice{
		Reference: order.Reference,
		Customer:  order.Customer,
		Lines:     make([]InvoiceLine, len(order.Lines)),
	}
	for i, line := range order.Lines {
		amount := float64(line.Quantity) * line.UnitPrice
		invoice.Lines[i] = InvoiceLine{line, amount}
		invoice.Total += amount
	}
	return invoice
}
