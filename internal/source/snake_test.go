package source

import "testing"

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"": "", "x": "x", "ID": "id", "GetISBN": "get_isbn", "bookID": "book_id", "HTTPServer": "http_server",
		"ListURLs": "list_urls", "userIDs": "user_ids", "URLsByHost": "urls_by_host", "Base64Encode": "base64_encode",
		"APIUsage": "api_usage", "ParseIPv6": "parse_ipv6", "SHA256Sum": "sha256_sum", "GetABook": "get_a_book",
		"book_id": "book_id", "Get_Book": "get_book", "ÜberGröße": "über_größe", "S3Upload": "s3_upload",
		"GetOAuthToken": "get_oauth_token", "SLAsByTeam": "slas_by_team",
		"URLIsValid": "url_is_valid", "PDFAsText": "pdf_as_text", "ListAPIs": "list_apis", "URIsByHost": "uris_by_host",
	} {
		if got := SnakeCase(name); got != want {
			t.Errorf("SnakeCase(%q) = %q, want %q", name, got, want)
		}
	}
}
