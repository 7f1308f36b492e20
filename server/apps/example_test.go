package apps_test

import (
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/apps"
)

//go:embed testdata/weather.html
var weatherHTML string

type Weather struct {
	Celsius int `json:"celsius"`
}

func Forecast() Weather { return Weather{Celsius: 21} }
func Refresh() Weather  { return Forecast() }

func Example() {
	s := server.New("Weather")
	view := apps.View{URI: "ui://weather/card", HTML: weatherHTML}
	s.Tool(Forecast, apps.Link(view))

	callEachTool(s)
	// Output: forecast ui://weather/card {"celsius":21}
}

// The view may call Refresh. The model may not, and a host without apps, like this client, does not see it.
func ExampleLink() {
	s := server.New("Weather")
	view := apps.View{
		URI:         "ui://weather/card",
		HTML:        weatherHTML,
		CSP:         apps.CSP{Resources: []string{"https://tiles.example.com"}},
		Permissions: []apps.Permission{apps.Geolocation},
		Border:      new(true),
	}
	s.Tool(Forecast, apps.Link(view))
	s.Tool(Refresh, apps.Link(view, apps.App))

	callEachTool(s)
	// Output: forecast ui://weather/card {"celsius":21}
}

func callEachTool(s *server.Server) {
	ctx := context.Background()
	c, err := client.Connect(ctx, client.InMemory(s))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	for tool, err := range c.Tools(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		result, err := c.CallTool(ctx, tool.Name, nil)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tool.Name, tool.Meta["ui/resourceUri"], client.Text(result))
	}
}
